/* GET /boards and GET /queues. */
#include "api/ops/handlers.h"
#include "api/ops/names.h"
#include "http/problem.h"
#include "http/query.h"

static const char *const COLLECTIONS[] = {
    [NAMES_OF_BOARDS] = "boards", [NAMES_OF_QUEUES] = "queues"};

static void put_next(json_writer *json, const names_page *self, const redis_value *reply)
{
    buffer from = {0}, url = {0};
    if (redis_listing_next(&self->listing, reply, &from)) {
        url_add_path(&url, self->request, COLLECTIONS[self->kind], NULL);
        url_add_parameter(&url, "from", buffer_slice(&from));
        json_put_string(json, "next", buffer_slice(&url));
    } else {
        json_put_null(json, "next");
    }
    buffer_free(&from);
    buffer_free(&url);
}

static void reply_page(names_page *self, const redis_value *reply, const fault *why)
{
    if (why) {
        reply_fault(self->request, why);
        return;
    }
    json_writer *json = reply_json(self->request, 200);
    json_open_array(json, COLLECTIONS[self->kind]);
    for (size_t i = 0; i < redis_listing_count(reply); i++) {
        slice name = redis_listing_name(&self->listing, reply, i);
        if (name.data)
            json_put_string(json, NULL, name);
    }
    json_close_array(json);
    put_next(json, self, reply);
    reply_send(self->request);
}

static void list(request *req, names_kind kind)
{
    fault why;
    names_page *self = request_allocate(req, sizeof *self);
    *self = (names_page){.request = req, .kind = kind, .on_done = reply_page};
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
