#include "api/ops/handlers.h"
#include "http/problem.h"
#include "redis/redis.h"

/* A busy Redis is as busy for every host, so taking this one out of service would not help. */
static void on_pong(void *context, const redis_value *pong, const fault *why)
{
    request *req = context;
    (void)pong;
    if (why && why->code != FAULT_OVERLOADED) {
        reply_problem(req, FAULT_UNAVAILABLE, "%s", why->detail);
        return;
    }
    json_writer *json = reply_json(req, 200);
    json_put_boolean(json, "ok", true);
    if (why) {
        json_put_boolean(json, "busy", true);
        json_put_string(json, "detail", slice_of(why->detail));
    }
    reply_send(req);
}

void ops_health(request *req)
{
    redis_ping(req->services->redis, on_pong, req);
}
