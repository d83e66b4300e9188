#include "queue/walk.h"

#include "queue/script.h"

/* As lua/lib/walk.lua takes it. */
void walk_add_range(redis_call *call, const queue_range *range)
{
    redis_add_bytes(call, range->prefix);
    redis_add_bytes(call, range->after);
    redis_add_bytes(call, range->state);
    redis_add_integer(call, range->before.time);
    redis_add_integer(call, range->before.puts);
}

slice walk_likeness(const queue_range *range, int64_t limit)
{
    static buffer packed;
    packed.length = 0;
    pack_text(&packed, range->prefix, 2);
    pack_text(&packed, range->after, 2);
    pack_text(&packed, range->state, 2);
    pack_number(&packed, range->before.time, 8);
    pack_number(&packed, range->before.puts, 8);
    pack_number(&packed, limit, 2);
    return buffer_slice(&packed);
}

queue_step walk_read_step(const redis_value *answer)
{
    return (queue_step){
        .count = redis_integer(redis_item(answer, 0)),
        .has_more = redis_integer(redis_item(answer, 1)),
        .last_key = redis_bytes(redis_item(answer, 2)),
        .moment = {redis_integer(redis_item(answer, 3)), redis_integer(redis_item(answer, 4))},
    };
}
