#include "api/ops/names.h"

#include "base/memory.h"
#include "config/limits.h"

static redis_call *build(redis *store, gate_ticket *first, size_t allowance)
{
    const names_page *self = OWNER_OF(first, names_page, ticket);
    (void)store, (void)allowance;
    return redis_listing_begin(&self->listing, self->prefix);
}

static void answer(gate_ticket *first, const redis_value *reply, const fault *why)
{
    for (gate_ticket *each = first, *next; each; each = next) {
        names_page *self = OWNER_OF(each, names_page, ticket);
        next = each->next;
        self->on_done(self, reply, why);
    }
}

bool names_start_page(names_page *self, slice from, fault *why)
{
    static const gate_kind kind = {"names", GATE_SHARED, build, answer};
    static buffer likeness;
    const services *all = self->request->services;
    bool of_queues = self->kind == NAMES_OF_QUEUES;
    if (!redis_listing_init(&self->listing, all->redis, of_queues ? "queue" : "board",
                            of_queues ? "meta" : "seq", from, why))
        return false;
    likeness.length = 0;
    buffer_add(&likeness, from);
    buffer_add_char(&likeness, ' ');
    buffer_add(&likeness, self->prefix);

    /* SCAN cannot be given an allowance. */
    gate_order order = {.kind = &kind,
                        .subject = self->listing.subject,
                        .likeness = buffer_slice(&likeness),
                        .most_reply_bytes = (size_t)REDIS_LISTING_KEYS * 2 * MAX_NAME_LENGTH,
                        .expects_large = true};
    self->ticket = (gate_ticket){.caller = &self->request->caller};
    gate_enter(all->gate, &order, &self->ticket);
    return true;
}
