#include "board/append.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "board/page.h"
#include "report/counters.h"

extern const redis_script board_append_script, board_replay_script;

static append_op *op_of(gate_ticket *ticket)
{
    return OWNER_OF(ticket, append_op, ticket);
}

/* The batch's digest covers its objects alone, so a repeat may come in any of the body forms. */
static void take_digests(append_op *self)
{
    buffer batch = {0};
    buffer_add_text(&batch, self->extension ? self->extension->name : "events");
    buffer_add(&batch, self->by);
    for (size_t i = 0; i < self->count; i++)
        buffer_add(&batch, self->events[i]);
    digest_encode(&self->digests, self->idempotency_key);
    digest_encode(&self->digests, buffer_slice(&batch));
    buffer_free(&batch);
}

/* Everything that comes before the events. */
static redis_call *begin_call(redis *store, const append_op *self, const redis_script *script)
{
    const board_ref *board = &self->board;
    retention kept = settings_retention(board->settings, board->name);
    slice digests = buffer_slice(&self->digests);
    size_t half = digests.length / 2;
    char mark[MARK_LENGTH], digits[INTEGER_TEXT_SIZE];
    redis_call *call = board_call_with_all_keys(store, script, board->name);
    redis_add_channel(call);
    redis_add_integer(call, kept.ttl_ms);
    redis_add_integer(call, kept.max_events);
    redis_add_integer(call, board->settings->max_board_bytes);
    redis_add_bytes(call, mark_draw(mark));
    redis_add_bytes(call, self->if_seq == ANY_SEQ ? NO_SLICE : integer_text(self->if_seq, digits));
    redis_add_bytes(call, slice_head(digests, half));
    redis_add_bytes(call, (slice){digests.data + half, half});
    redis_add_bytes(call, self->by);
    return call;
}

static redis_call *build_append(redis *store, gate_ticket *first, size_t allowance)
{
    const append_extension *extension = op_of(first)->extension;
    redis_call *call =
        begin_call(store, op_of(first), extension ? extension->script : &board_append_script);
    (void)allowance;
    for (gate_ticket *each = first; each; each = each->next)
        for (size_t i = 0; i < op_of(each)->count; i++)
            redis_add_bytes(call, op_of(each)->events[i]);
    if (extension)
        extension->add_arguments(call, op_of(first));
    return call;
}

/* False, with the reason, if the script refused. */
static bool read_answer(const append_op *self, const redis_value *answer, append_result *result,
                        fault *why)
{
    slice outcome = redis_bytes(redis_item(answer, 0));
    long long number = result->seq = redis_integer(redis_item(answer, 1));
    result->is_replay = slice_is(outcome, "replayed");
    if (result->is_replay || slice_is(outcome, "stored"))
        return true;
    if (slice_is(outcome, "conflict"))
        return FAIL(why, FAULT_SEQ_CONFLICT, "ifSeq is %lld, but the board's next number is %lld",
                    (long long)self->if_seq, number);
    if (slice_is(outcome, "mismatch"))
        return FAIL(why, FAULT_IDEMPOTENCY_MISMATCH,
                    "this Idempotency-Key was used on this board for other objects");
    if (slice_is(outcome, "too_large"))
        return FAIL(why, FAULT_TOO_LARGE,
                    "the batch takes %lld bytes, and a board keeps %lld (--max-board-bytes)",
                    number, (long long)self->board.settings->max_board_bytes);
    self->extension->explain(self, answer, why);
    return false;
}

static void finish(gate_ticket *first, const redis_value *answer, const fault *why)
{
    append_result result = {0};
    fault refusal;
    if (!why && !read_answer(op_of(first), answer, &result, &refusal))
        why = &refusal;
    for (gate_ticket *each = first, *next; each; each = next) {
        append_op *self = op_of(each);
        next = each->next;
        result.count = (int64_t)self->count;
        if (!why && !result.is_replay)
            counter_add(COUNT_EVENTS_APPENDED, result.count);
        buffer_free(&self->digests);
        self->on_done(self, &result, why);
        result.seq += result.count;
    }
}

static redis_call *build_replay(redis *store, gate_ticket *only, size_t allowance)
{
    (void)allowance;
    return begin_call(store, op_of(only), &board_replay_script);
}

static void answer_replay(gate_ticket *only, const redis_value *answer, const fault *why)
{
    static const fault full = {FAULT_FULL, "Redis is out of memory; nothing was written"};
    finish(only, answer, why || redis_count(answer) ? why : &full);
}

static void answer_guarded(gate_ticket *only, const redis_value *answer, const fault *why)
{
    static const gate_kind replay = {"board replay", GATE_ALONE, build_replay, answer_replay};
    append_op *self = op_of(only);
    if (why && why->code == FAULT_FULL && self->digests.length) {
        *only = (gate_ticket){0};
        board_enter(&self->board, &(gate_order){.kind = &replay}, only);
    } else {
        finish(only, answer, why);
    }
}

void board_write(append_op *self)
{
    static const gate_kind plain = {"board append", GATE_MERGED, build_append, finish};
    static const gate_kind guarded = {"guarded board append", GATE_ALONE, build_append,
                                      answer_guarded};
    const board_ref *board = &self->board;
    bool is_guarded = self->extension || self->if_seq != ANY_SEQ || self->idempotency_key.length;
    if (self->idempotency_key.length)
        take_digests(self);

    self->ticket = (gate_ticket){.items = (uint32_t)self->count};
    for (size_t i = 0; i < self->count; i++)
        self->ticket.bytes += self->events[i].length + self->by.length + LONGEST_ENVELOPE;

    /* Merged appends must be a batch that the script cannot refuse for its size. */
    gate_order order = {
        .kind = is_guarded ? &guarded : &plain,
        .likeness = self->by,
        .most_bytes = (size_t)board->settings->max_board_bytes,
        .most_items = (size_t)settings_retention(board->settings, board->name).max_events,
    };
    board_enter(board, &order, &self->ticket);
}
