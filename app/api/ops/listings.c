/* The names of all boards and queues, a bounded page at a time. */
#include "api/ops/handlers.h"
#include "http/problem.h"
#include "http/query.h"
#include "redis/redis.h"

static void put_next(json_writer *json, const request *req, const char *collection, slice from)
{
    buffer url = {0};
    url_add_path(&url, req, collection, NULL);
    url_add_parameter(&url, "from", from);
    json_put_string(json, "next", buffer_slice(&url));
    buffer_free(&url);
}

static void reply_page(request *req, const char *collection, const redis_names *page,
                       const fault *why)
{
    if (why) {
        reply_fault(req, why);
        return;
    }
    json_writer *json = reply_json(req, 200);
    json_open_array(json, collection);
    for (size_t i = 0; i < page->count; i++)
        json_put_string(json, NULL, page->names[i]);
    json_close_array(json);
    if (page->next.data)
        put_next(json, req, collection, page->next);
    else
        json_put_null(json, "next");
    reply_send(req);
}

static void on_boards(void *req, const redis_names *page, const fault *why)
{
    reply_page(req, "boards", page, why);
}

static void on_queues(void *req, const redis_names *page, const fault *why)
{
    reply_page(req, "queues", page, why);
}

void ops_list_boards(request *req)
{
    redis_list(req->services->redis, "board", "seq", query_text(req, "from"), on_boards, req);
}

void ops_list_queues(request *req)
{
    redis_list(req->services->redis, "queue", "meta", query_text(req, "from"), on_queues, req);
}
