/* Tokens: JWTs signed with HS256. */
#pragma once

#include "auth/secrets.h"

typedef struct token_claims {
    buffer scope;
    buffer sub; /* empty if there is none */
    int64_t expires_ms;
} token_claims;

/* `claims` starts zeroed; free it either way. The detail never quotes the token. */
bool token_verify(const secrets *, slice token, int64_t now_ms, token_claims *, fault *why);
void token_claims_free(token_claims *);

/* `sub` may be empty. */
void token_mint(const secrets *, slice scope, slice sub, int64_t expires_ms, buffer *out);
