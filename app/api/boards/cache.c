#include "api/boards/cache.h"

#include "base/clock.h"
#include "http/query.h"
#include "http/reply.h"

/* A reader behind a cache lags by as long as it keeps a reply, and must not outlast the events. */
int64_t cache_seconds(const request *req, slice board)
{
    const settings *all = req->services->settings;
    int64_t allowed_ms = req->is_anonymous ? settings_cache_ms(all, board) : 0;
    if (!allowed_ms)
        return 0;
    int64_t safe_ms = settings_retention(all, board).ttl_ms / 2;
    int64_t seconds = (allowed_ms < safe_ms ? allowed_ms : safe_ms) / 1000;
    return seconds ? seconds : 1;
}

int64_t cache_seconds_of(const reader *self)
{
    int64_t shortest = INT64_MAX;
    for (size_t i = 0; i < self->count && shortest; i++) {
        int64_t seconds = cache_seconds(self->request, self->boards[i].name);
        shortest = seconds < shortest ? seconds : shortest;
    }
    return shortest;
}

bool cache_allow(const reader *self)
{
    int64_t seconds = cache_seconds_of(self);
    if (!seconds || self->starts_now || reader_loss(self) || self->request->method != HTTP_GET)
        return false;
    reply_allow_caching(self->request, seconds);
    return true;
}

bool cache_allow_briefly(request *req)
{
    if (!cache_seconds(req, req->name) || req->method != HTTP_GET)
        return false;
    reply_allow_caching(req, 1);
    return true;
}

/* The query's parser leaves `_` out. */
static int64_t stamp_of(const request *req)
{
    slice query = req->params[PARAM_URI];
    int64_t stamp = 0;
    slice_split(&query, '?');
    while (query.length) {
        slice pair = slice_split(&query, '&');
        if (slice_eat(&pair, SLICE("_=")) && !slice_to_integer(pair, &stamp))
            stamp = 0;
    }
    return stamp;
}

/* The time is the same for all the readers that an event wakes, so they go on together. It also
 * keeps a reader that has had a fresh reply from ever reaching older ones, which after a rollback
 * of Redis would lead it back to the events that were lost. */
void cache_add_stamp(buffer *url, const request *req, bool must_differ)
{
    char digits[INTEGER_TEXT_SIZE];
    int64_t now = clock_wall_ms() / 1000, after_asked = must_differ ? stamp_of(req) + 1 : 0;
    url_add_parameter(url, "_", integer_text(now > after_asked ? now : after_asked, digits));
}
