/* GET /boards and GET /queues. */
#include "api/ops/handlers.h"
#include "api/ops/names.h"
#include "http/problem.h"
#include "http/query.h"

static void reply_page(names_page *self, const redis_value *reply, const fault *why)
{
    if (why) {
        reply_fault(self->request, why);
        return;
    }
    json_writer *json = reply_json(self->request, 200);
    json_open_array(json, self->kind == NAMES_OF_QUEUES ? "queues" : "boards");
    for (size_t i = 0; i < redis_listing_count(reply); i++) {
        slice name = names_at(self, reply, i);
        if (name.data)
            json_put_string(json, NULL, name);
    }
    json_close_array(json);
    names_put_next(self, json);
    reply_send(self->request);
}

static void list(request *req, names_kind kind)
{
    fault why;
    names_page *self = request_allocate(req, sizeof *self);
    *self = (names_page){
        .request = req, .kind = kind, .prefix = query_text(req, "prefix"), .on_done = reply_page};
    if (!names_start_page(self, query_text(req, "from"), &why))
        reply_fault(req, &why);
}

void ops_list_boards(request *req)
{
    list(req, NAMES_OF_BOARDS);
}

void ops_list_queues(request *req)
{
    list(req, NAMES_OF_QUEUES);
}
