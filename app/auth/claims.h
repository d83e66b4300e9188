/* What a token says, once its signature has been verified. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"
#include "base/holder.h"
#include "config/settings.h"

typedef struct token_claims {
    slice scope;
    slice sub;         /* empty if there is none */
    int64_t starts_ms; /* on the wall clock, with the leeway for `nbf` */
    int64_t expires_ms;
    holder holder; /* if there is a `sub` */
} token_claims;

/* Checks all but the times. A provider's token gets the scopes of --grant in place of its own. The
 * texts are kept in `space`, which starts empty. */
bool claims_read(token_claims *, buffer *space, slice json, const settings *, bool from_provider,
                 fault *why);
bool claims_check_time(const token_claims *, int64_t now_ms, fault *why);

/* Copies the texts too, to `space`, which has room for claims_size() bytes. */
token_claims claims_copy(const token_claims *, char *space);
size_t claims_size(const token_claims *);

/* Whether each --grant is one or more scopes. */
bool claims_check_grants(const settings *, fault *why);
