/* Tokens: JWTs, signed with one of our secrets or by an identity provider. */
#pragma once

#include "auth/keyring.h"

/* The claims of a genuine token, which last until the next call, or NULL. The caller must still
 * use claims_check_time(). The detail never quotes the token. */
const token_claims *token_verify(keyring *, slice token, int64_t now_ms, fault *why);

/* `sub` may be empty, and `issued_ms` 0. The keyring must have a secret. */
void token_mint(const keyring *, slice scope, slice sub, int64_t issued_ms, int64_t expires_ms,
                buffer *out);

/* Whether it is short enough for token_verify(). */
bool token_check_size(slice token, fault *why);
