#include "auth/access.h"

#include "auth/token.h"
#include "base/clock.h"
#include "config/name.h"
#include "http/query.h"
#include "report/log.h"

enum { GRANTED_TOKEN_MS = 60 * 60 * 1000 };

/* A grant that is built from a URL could smuggle in further scopes, so only one is accepted. */
static bool is_granted(const request *req, slice board)
{
    slice grant = req->params[PARAM_GRANT], pattern;
    scope kind;
    if (!grant.length)
        return false;
    if (scope_parse(grant, &kind, &pattern) && kind == SCOPE_READ)
        return pattern_matches(pattern, board);
    log_throttled(LOG_WARN, "bad_grant", "ignored a TIDINGS_GRANT that is not one read:PATTERN");
    return false;
}

static bool needs_no_token(const request *req, scope needed, slice name)
{
    const slice_list *public = &req->services->settings->public_read;
    if (needed != SCOPE_READ)
        return false;
    for (size_t i = 0; i < public->count; i++)
        if (pattern_matches(public->items[i], name))
            return true;
    return is_granted(req, name);
}

static slice find_token(const request *req, scope needed)
{
    slice credentials = slice_trim(req->params[PARAM_AUTHORIZATION]);
    if (slice_equal_ignoring_case(slice_split(&credentials, ' '), SLICE("Bearer")))
        return credentials.data ? slice_trim(credentials) : SLICE("");
    return needed == SCOPE_READ ? slice_trim(query_text(req, "token")) : NO_SLICE;
}

static bool read_token(request *req, scope needed, slice name, token_claims *claims, fault *why)
{
    slice token = find_token(req, needed);
    if (!token.data)
        return FAIL(why, FAULT_UNAUTHORIZED,
                    "send a token with the scope %s%s%.*s, as Authorization: Bearer%s",
                    scope_name(needed), name.length ? ":" : "", SLICE_BRIEF(name),
                    needed == SCOPE_READ ? " or ?token=" : "");
    if (!token_verify(req->services->secrets, token, clock_wall_ms(), claims, why))
        return false;
    req->token_expires_ms = claims->expires_ms;
    return true;
}

static bool check_name(request *req, scope needed, slice name, token_claims *claims, fault *why)
{
    if (needed < SCOPE_READ)
        name = NO_SLICE;
    if (needs_no_token(req, needed, name))
        return true;
    if (!req->token_expires_ms && !read_token(req, needed, name, claims, why))
        return false;
    /* A list of boards that is missing or malformed is for the handler to refuse. */
    if (needed == SCOPE_READ && !name_is_valid(name))
        return true;
    return scope_allows(buffer_slice(&claims->scope), needed, name) ||
           FAIL(why, FAULT_FORBIDDEN, "the token lacks the scope %s%s%.*s", scope_name(needed),
                name.length ? ":" : "", SLICE_ARGS(name));
}

bool access_check(request *req, scope needed, fault *why)
{
    if (needed == SCOPE_PUBLIC || req->services->settings->open)
        return true;
    slice names = req->name.data || needed != SCOPE_READ ? req->name : query_text(req, "boards");
    token_claims claims = {0};
    bool allowed;
    do
        allowed = check_name(req, needed, slice_trim(slice_split(&names, ',')), &claims, why);
    while (allowed && names.data);
    buffer_free(&claims.scope);
    return allowed;
}

bool access_mint_granted_token(const request *req, buffer *out)
{
    if (req->services->settings->open || !is_granted(req, req->name))
        return false;
    buffer wanted = {0};
    buffer_printf(&wanted, "read:%.*s", SLICE_ARGS(req->name));
    token_mint(req->services->secrets, buffer_slice(&wanted), clock_wall_ms() + GRANTED_TOKEN_MS,
               out);
    buffer_free(&wanted);
    return true;
}
