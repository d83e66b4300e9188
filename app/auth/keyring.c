#include "auth/keyring.h"

#include "report/log.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_FILE = 256 * KIB, SOURCE_SIZE = 256 };

static bool check_provider(const settings *chosen, fault *why)
{
    if (!chosen->public_key.length)
        return (!chosen->issuer.length && !chosen->grant.count) ||
               FAIL(why, FAULT_INVALID_ARGUMENT, "--issuer and --grant need a --public-key");
    if (!chosen->issuer.length || !chosen->audience.length)
        return FAIL(why, FAULT_INVALID_ARGUMENT,
                    "--public-key needs --issuer and --audience, since a provider signs tokens "
                    "for other services too");
    return claims_check_grants(chosen, why);
}

bool keyring_check_settings(const settings *chosen, fault *why)
{
    bool has_file = chosen->secret_file.length || chosen->public_key.length;
    if (chosen->open && has_file)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "give %s or --open, not both",
                    chosen->secret_file.length ? "--secret-file" : "--public-key");
    if (!chosen->open && !has_file && !chosen->secret.length)
        return FAIL(why, FAULT_INVALID_ARGUMENT,
                    "give --secret-file FILE, the variable TIDINGS_SECRET or --public-key FILE to "
                    "require tokens, or --open to serve everyone");
    return check_provider(chosen, why);
}

static bool read_file(buffer *out, slice name, const char *source, fault *why)
{
    char *path = slice_copy(name);
    FILE *file = fopen(path, "rbe");
    if (file)
        out->length = fread(buffer_reserve(out, LARGEST_FILE + 1), 1, LARGEST_FILE + 1, file);
    int error = !file || ferror(file) ? errno : out->length > LARGEST_FILE ? EFBIG : 0;
    if (file)
        fclose(file);
    free(path);
    return !error ||
           FAIL(why, FAULT_INVALID_ARGUMENT, "cannot read %s: %s", source, strerror(error));
}

static bool load_secrets(keyring *self, fault *why)
{
    const settings *chosen = self->settings;
    char source[SOURCE_SIZE] = "TIDINGS_SECRET";
    /* The variable may be there for a backend that shares the environment, so a flag wins. */
    if (chosen->secret.length && (chosen->open || chosen->secret_file.length))
        fault_set(&self->doubt, FAULT_INVALID_ARGUMENT, "TIDINGS_SECRET is ignored, because of %s",
                  chosen->open ? "--open" : "--secret-file");
    if (chosen->secret_file.length) {
        snprintf(source, sizeof source, "the secret file %.*s", SLICE_ARGS(chosen->secret_file));
        if (!read_file(&self->secrets.text, chosen->secret_file, source, why))
            return false;
    } else if (chosen->secret.length && !chosen->open) {
        buffer_add(&self->secrets.text, chosen->secret);
    } else {
        return true;
    }
    return secrets_split(&self->secrets, source, &self->doubt, why);
}

static bool load_public_keys(keyring *self, fault *why)
{
    slice name = self->settings->public_key;
    if (!name.length)
        return true;
    if (!self->settings->grant.count)
        fault_set(&self->doubt, FAULT_INVALID_ARGUMENT,
                  "there is no --grant, so the tokens of --public-key allow nothing");
    char source[SOURCE_SIZE];
    buffer text = {0};
    fault flaw;
    snprintf(source, sizeof source, "the --public-key file %.*s", SLICE_ARGS(name));
    bool valid = read_file(&text, name, source, why) &&
                 (public_keys_parse(&self->public_keys, buffer_slice(&text), &flaw) ||
                  FAIL(why, FAULT_INVALID_ARGUMENT, "%s %s", source, flaw.detail));
    buffer_free(&text);
    return valid;
}

bool keyring_load(keyring *self, const settings *chosen, fault *why)
{
    keyring fresh = {.settings = chosen};
    bool valid = load_secrets(&fresh, why) && load_public_keys(&fresh, why);
    keyring_free(valid ? self : &fresh);
    if (valid)
        *self = fresh;
    return valid;
}

void keyring_log_doubt(const keyring *self)
{
    if (self->doubt.code != FAULT_NONE)
        log_event(LOG_WARN, "doubtful_keys", "%s", self->doubt.detail);
}

void keyring_free(keyring *self)
{
    secrets_free(&self->secrets);
    public_keys_free(&self->public_keys);
    token_cache_free(&self->verified);
}
