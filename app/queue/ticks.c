#include "queue/ticks.h"

#include "queue/schedule.h"
#include "report/log.h"

/* A question is a minute since 1970, a space, and a schedule. The answer is 0 if it has no tick. */
static bool answer_one(buffer *out, slice question, slice queue_name, fault *why)
{
    slice schedule = question;
    int64_t minute = 0, tick = 0;
    slice_to_integer(slice_split(&schedule, ' '), &minute);
    if (!schedule_next_tick(schedule, minute * 60, &tick, why)) {
        if (why->code != FAULT_INVALID_ARGUMENT)
            return false;
        log_throttled(LOG_WARN, "schedule_stopped", "a schedule of queue %.*s has no next tick: %s",
                      SLICE_ARGS(queue_name), why->detail);
    }
    buffer_printf(out, "%.*s=%lld;", SLICE_ARGS(question), (long long)tick);
    return true;
}

bool ticks_answer(queue_call *self, const redis_value *questions, fault *why)
{
    self->ticks.answers.length = 0;
    for (slice rest = redis_question(questions); rest.length;)
        if (!answer_one(&self->ticks.answers, slice_split(&rest, ';'), self->queue.name, why))
            return false;
    return true;
}
