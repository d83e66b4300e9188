#include "auth/cors.h"

#include "config/origin.h"
#include "http/reply.h"

bool cors_allows(const request *req)
{
    const slice_list *allowed = &req->services->settings->allow_origin;
    origin sender, listed;
    if (!allowed->count || !origin_parse(req->params[PARAM_ORIGIN], &sender))
        return false;
    for (size_t i = 0; i < allowed->count; i++)
        if (origin_parse(allowed->items[i], &listed) && origin_equal(&sender, &listed))
            return true;
    return false;
}

static slice own_scheme(const request *req)
{
    if (slice_equal_ignoring_case(req->params[PARAM_HTTPS], SLICE("on")))
        return SLICE("https");
    return req->params[PARAM_SCHEME].length ? req->params[PARAM_SCHEME] : SLICE("http");
}

static bool comes_from_own_site(const request *req)
{
    origin sender, own;
    return origin_parse(req->params[PARAM_ORIGIN], &sender) &&
           origin_from_parts(own_scheme(req), req->params[PARAM_HOST], &own) &&
           origin_equal(&sender, &own);
}

bool cors_check_write(const request *req, fault *why)
{
    slice sender = req->params[PARAM_ORIGIN];
    return !sender.length || req->cross_origin || comes_from_own_site(req) ||
           FAIL(why, FAULT_FORBIDDEN,
                "the Origin %.*s is neither this site's own, %.*s://%.*s, nor in --allow-origin",
                SLICE_BRIEF(sender), SLICE_BRIEF(own_scheme(req)),
                SLICE_BRIEF(req->params[PARAM_HOST]));
}

/* The * stands for any other header, but browsers ignore it for a request with credentials. */
#define REQUEST_HEADERS                                                                         \
    "Authorization, Cache-Control, Content-Encoding, Content-Type, Idempotency-Key, "           \
    "If-None-Match, Last-Event-ID, X-Requested-With, "                                          \
    "Producer-Epoch, Producer-Id, Producer-Seq, Stream-Closed, Stream-Expires-At, Stream-Seq, " \
    "Stream-TTL, HX-Boosted, HX-Current-URL, HX-Prompt, HX-Request, HX-Target, HX-Trigger, "    \
    "HX-Trigger-Name, *"

void cors_answer_preflight(request *req, slice methods)
{
    reply_header(req, "Access-Control-Allow-Methods", methods);
    reply_header(req, "Access-Control-Allow-Headers", SLICE(REQUEST_HEADERS));
    /* The longest that Chromium keeps a preflight. */
    reply_header(req, "Access-Control-Max-Age", SLICE("7200"));
    reply_empty(req, 204);
}
