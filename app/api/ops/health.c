#include "api/ops/handlers.h"
#include "http/problem.h"
#include "redis/redis.h"

static void on_pong(void *context, const redis_value *pong, const fault *why)
{
    request *req = context;
    (void)pong;
    if (why) {
        reply_problem(req, FAULT_UNAVAILABLE, "%s", why->detail);
        return;
    }
    json_put_boolean(reply_json(req, 200), "ok", true);
    reply_send(req);
}

void ops_health(request *req)
{
    redis_ping(req->services->redis, on_pong, req);
}
