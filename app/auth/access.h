/* Who may do what: tokens, public boards, and the web server's own word. */
#pragma once

#include "auth/scope.h"
#include "http/request.h"

/* Checks the board or queue in the path, or else every board in `boards`, or the `prefix`. Sets the
 * request's `member`, `holder`, `is_anonymous` and `token_expires_ms`. For any other write with no
 * name in its path it only verifies the token: the handler must then check each name. Whether the
 * token has been revoked is for revocation/standing.h to say. */
bool access_check(request *, scope needed, fault *why);

/* Checks one more valid name or a pattern of queues, or a further scope. With
 * SCOPE_APPEND_OR_MEMBER, the request's `member` then holds for that name. */
bool access_check_name(request *, scope needed, slice name, fault *why);

/* Ends a request that one of those has refused. */
void access_refuse(request *, scope needed, const fault *why);

/* If the web server vouched for this request's board, makes a token to read it for an hour. */
bool access_mint_granted_token(const request *, buffer *out);
