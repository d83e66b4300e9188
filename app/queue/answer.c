#include "queue/answer.h"

#include "queue/script.h"
#include "queue/ticks.h"
#include "queue/upkeep.h"
#include "report/log.h"

/* A script asks anew when a minute has begun meanwhile, or a take has lost its items to another. */
enum { MOST_ROUNDS_OF_TICKS = 100 };

void script_separate(gate_ticket *first)
{
    for (gate_ticket *each = first, *next; each; each = next) {
        queue_call *self = call_of(each);
        gate_order alone = self->order;
        next = each->next;
        alone.most_tickets = 1;
        LOG_TRACE(each->caller, "queue", "the call was refused; going again alone");
        gate_enter(self->queue.gate, &alone, each);
    }
}

static bool concerns_one_record(const fault *why)
{
    return why && (why->code == FAULT_DAMAGED_DATA || why->code == FAULT_NEWER_DATA ||
                   why->code == FAULT_NEEDS_TICKS);
}

static void resend_with_ticks(queue_call *self, const redis_value *questions)
{
    fault why;
    fault_set(&why, FAULT_OVERLOADED,
              "the schedules of queue %.*s keep changing; nothing was written, so try again",
              SLICE_ARGS(self->queue.name));
    if (self->ticks.rounds++ < MOST_ROUNDS_OF_TICKS && ticks_answer(self, questions, &why))
        script_separate(&self->ticket);
    else
        self->on_fault(self, &why);
}

void script_answer(gate_ticket *first, const redis_value *answer, const fault *why)
{
    bool is_merged = call_of(first)->order.kind->joining == GATE_MERGED;
    if (is_merged && first->next && concerns_one_record(why)) {
        script_separate(first);
        return;
    }
    size_t position = 0;
    for (gate_ticket *each = first, *next; each; each = next, position++) {
        queue_call *self = call_of(each);
        fault refusal;
        next = each->next;
        if (why && why->code == FAULT_NEEDS_UPKEEP)
            upkeep_then_retry(self);
        else if (why && why->code == FAULT_NEEDS_TICKS)
            resend_with_ticks(self, answer);
        else if (why)
            self->on_fault(self, why);
        else if (self->read(self, is_merged ? redis_item(answer, position) : answer, &refusal))
            self->on_done(self);
        else
            self->on_fault(self, &refusal);
    }
}
