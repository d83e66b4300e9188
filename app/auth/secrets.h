/* The secrets that sign and verify HS256 tokens. The first signs; all verify. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

enum { MAX_SECRETS = 16, SHORTEST_SECRET = 32 };

typedef struct {
    buffer text;
    slice lines[MAX_SECRETS];
    size_t count;
} secrets;

/* Splits `text` into one secret a line. `source` names it in messages. Sets `doubt` if a secret
 * can be used but is probably not what was meant. Free the secrets either way. */
bool secrets_split(secrets *, const char *source, fault *doubt, fault *why);
void secrets_free(secrets *);
