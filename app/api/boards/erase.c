/* DELETE /boards/{b}/events/{seq}. */
#include "board/erase.h"
#include "api/board_ref.h"
#include "api/boards/handlers.h"
#include "auth/limiter.h"
#include "http/problem.h"

static void on_erased(erase_op *self, const fault *why)
{
    if (why)
        reply_fault(request_of(&self->append.board), why);
    else
        reply_empty(request_of(&self->append.board), 204);
}

static bool read_seq(slice path, int64_t *seq, fault *why)
{
    slice last = NO_SLICE;
    while (path.data)
        last = slice_split(&path, '/');
    return slice_to_integer(last, seq) ||
           FAIL(why, FAULT_INVALID_ARGUMENT,
                "name the event by its seq, a whole number, not \"%.*s\"", SLICE_BRIEF(last));
}

void board_erase_event(request *req)
{
    erase_op *self = request_allocate(req, sizeof *self);
    *self = (erase_op){.append = {.board = board_ref_of(req, req->name), .by = req->member},
                       .on_done = on_erased};
    fault why;
    if (read_seq(req->path, &self->seq, &why) &&
        (!req->member.data || limiter_charge(req, 1, 0, &why)))
        board_erase(self);
    else
        reply_fault(req, &why);
}
