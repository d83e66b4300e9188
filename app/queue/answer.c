#include "queue/answer.h"

#include "queue/script.h"
#include "queue/upkeep.h"
#include "report/log.h"

void script_separate(gate_ticket *first)
{
    for (gate_ticket *each = first, *next; each; each = next) {
        queue_call *self = call_of(each);
        gate_order alone = self->order;
        next = each->next;
        alone.most_tickets = 1;
        LOG_TRACE(each->caller, "queue", "the shared call was refused; going again alone");
        gate_enter(self->queue.gate, &alone, each);
    }
}

static bool concerns_one_record(const fault *why)
{
    return why && (why->code == FAULT_DAMAGED_DATA || why->code == FAULT_NEWER_DATA);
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
        else if (why)
            self->on_fault(self, why);
        else if (self->read(self, is_merged ? redis_item(answer, position) : answer, &refusal))
            self->on_done(self);
        else
            self->on_fault(self, &refusal);
    }
}
