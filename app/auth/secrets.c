#include "auth/secrets.h"

#include "config/limits.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_FILE = 64 * KIB };

static bool read_file(buffer *out, const char *path, fault *why)
{
    FILE *file = fopen(path, "rbe");
    if (file)
        out->length = fread(buffer_reserve(out, LARGEST_FILE + 1), 1, LARGEST_FILE + 1, file);
    int error = !file || ferror(file) ? errno : out->length > LARGEST_FILE ? EFBIG : 0;
    if (file)
        fclose(file);
    return !error || FAIL(why, FAULT_INVALID_ARGUMENT, "cannot read the secret file %s: %s", path,
                          strerror(error));
}

/* What editors add is no part of a secret: a byte-order mark, CR before LF, blank lines. */
static bool split_lines(secrets *self, const char *path, fault *why)
{
    slice rest = buffer_slice(&self->text);
    slice_eat(&rest, SLICE("\xEF\xBB\xBF"));
    for (size_t number = 1; rest.data; number++) {
        slice line = slice_split(&rest, '\n');
        line.length -= line.length && line.data[line.length - 1] == '\r';
        if (!slice_trim(line).length)
            continue;
        if (line.length < SHORTEST_SECRET)
            return FAIL(why, FAULT_INVALID_ARGUMENT,
                        "line %zu of the secret file %s has %zu bytes; a secret needs at least %d",
                        number, path, line.length, SHORTEST_SECRET);
        if (self->count == MAX_SECRETS)
            return FAIL(why, FAULT_INVALID_ARGUMENT, "the secret file %s has more than %d secrets",
                        path, MAX_SECRETS);
        self->lines[self->count++] = line;
    }
    return self->count || FAIL(why, FAULT_INVALID_ARGUMENT, "the secret file %s is empty", path);
}

bool secrets_load(secrets *self, slice file, fault *why)
{
    secrets fresh = {0};
    char *path = slice_copy(file);
    bool valid = read_file(&fresh.text, path, why) && split_lines(&fresh, path, why);
    secrets_free(valid ? self : &fresh);
    if (valid)
        *self = fresh;
    free(path);
    return valid;
}

void secrets_free(secrets *self)
{
    if (self->text.data)
        OPENSSL_cleanse(self->text.data, self->text.length);
    buffer_free(&self->text);
    *self = (secrets){0};
}
