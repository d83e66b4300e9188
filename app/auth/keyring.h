/* All that tokens are verified with, and those that have been. A zeroed keyring accepts none. */
#pragma once

#include "auth/public_keys.h"
#include "auth/secrets.h"
#include "auth/token_cache.h"

typedef struct keyring {
    const settings *settings;
    secrets secrets;
    public_keys public_keys;
    token_cache verified;
    fault doubt; /* something to warn the operator of, unless its code is FAULT_NONE */
} keyring;

/* Whether the settings of `serve` say in one way who is let in. */
bool keyring_check_settings(const settings *, fault *why);

/* Reads the secrets and keys afresh, and forgets what the old ones verified. On failure the
 * keyring stays as it was. */
bool keyring_load(keyring *, const settings *, fault *why);
void keyring_log_doubt(const keyring *);
void keyring_free(keyring *);
