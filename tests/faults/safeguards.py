"""The safeguards that sabotage.py breaks, each with what must then notice."""

from typing import NamedTuple

from .catalogue import cut_clients, drop_redis_replies, flush_all, flush_scripts, restore_snapshot
from .catalogue import fail_over_to_lagging_replica, hand_over_by_sentinel

MODEL = "the model test"  # in place of a rule of the judge
LOST_REPLIES = [cut_clients, drop_redis_replies] * 3


class Sabotage(NamedTuple):
    """The text `safeguard` stands once in the file at `path`, under app/, and becomes `instead`."""

    name: str
    rule: str
    path: str
    safeguard: str
    instead: str = "false"
    faults: list = LOST_REPLIES
    setup: str = "single"


SABOTAGES = (
    Sabotage(
        "mark",
        "reload_not_told",
        "board/lua/read.lua",
        "marked and cursor ~= from",
        faults=[restore_snapshot, restore_snapshot, flush_all],
    ),
    Sabotage(
        "append_key",
        "stored_twice",
        "board/lua/lib/append.lua",
        "once and earlier_answer(now)",
    ),
    Sabotage(
        "broadcast_key",
        "stored_twice",
        "api/boards/broadcast.c",
        "self->append = all->model;",
        "self->append = all->model, self->append.idempotency_key = NO_SLICE;",
    ),
    Sabotage(
        "board_delete",
        "deleted_event_read",
        "board/lua/delete.lua",
        "redis.call('UNLINK', KEYS[2])",
        "0",
    ),
    Sabotage(
        "finite",
        "finite_board_not_whole",
        "board/lua/lib/writing.lua",
        "if not log.terms then",
        "if true then",
    ),
    Sabotage(
        "closed",
        "closed_board_changed",
        "board/lua/lib/append.lua",
        "elseif terms and terms.closed then",
        "elseif false then",
    ),
    Sabotage(
        "open",
        "board_closed_unasked",
        "board/lua/lib/append.lua",
        "if closes then",
        "if closes or log.terms and seq > 2 then",
    ),
    Sabotage(
        "finite_delete",
        "deleted_board_read",
        "board/lua/delete.lua",
        "remove(ARGV[2])",
        "is_finite() and 0 or remove(ARGV[2])",
    ),
    Sabotage(
        "message",
        "message_never_read",
        "board/lua/append_in_order.lua",
        "append(nil, ",
        "append(seq == 5 and {} or nil, ",
    ),
    Sabotage(
        "refusal",
        "refused_message_stored",
        "board/lua/append_in_order.lua",
        "return append(nil, check_tag_and_record)",
        "local done = append(nil, check_tag_and_record)"
        " return seq == 5 and answer('gap') or done",
    ),
    Sabotage(
        "producer_kept",
        "producer_forgotten",
        "board/lua/append_in_order.lua",
        "record_producer(producer, epoch, seq)",
        "local _ = seq ~= 5 and record_producer(producer, epoch, seq)",
    ),
    Sabotage(
        "producer",
        "message_stored_twice",
        "board/lua/append_in_order.lua",
        "return answer('replayed', last_seq)",
        "return nil",
    ),
    Sabotage(
        "expiry_once",
        "expiry_announced_twice",
        "board/lua/lib/state.lua",
        "append_own(texts)",
        "append_own(texts) append_own(texts)",
    ),
    Sabotage(
        "expiry_event", "expiry_not_announced", "board/lua/lib/state.lua", "append_own(texts)", ""
    ),
    Sabotage(
        "expiry_time",
        "key_expired_early",
        "board/lua/lib/state.lua",
        "deadlines_key, 0, now,",
        "deadlines_key, 0, now + 900,",
    ),
    Sabotage(
        "expired_key",
        "expired_key_shown",
        "board/lua/lib/state.lua",
        "redis.call('HDEL', hash.key, '.' .. key)",
        "",
    ),
    Sabotage(
        "lease",
        "dead_lease_honoured",
        "queue/lua/modules/ack.lua",
        " and sub(record, 3, 18) == secret",
        "",
    ),
    Sabotage(
        "take",
        "value_finished_twice",
        "queue/lua/modules/claim.lua",
        "Ack.take(keys, records, total)",
        "",
    ),
    Sabotage(
        "item_delete",
        "deleted_value_delivered",
        "queue/lua/delete.lua",
        "delete_lost or delete,",
        "delete_lost or Walk.low == Walk.high and type or delete,",
    ),
    Sabotage(
        "range_delete",
        "deleted_value_delivered",
        "queue/lua/delete.lua",
        "delete_lost or delete,",
        "delete_lost or Walk.low ~= Walk.high and type or delete,",
    ),
    Sabotage(
        "dead",
        "dead_value_delivered",
        "queue/lua/modules/failure.lua",
        "item.state = Record.DEAD",
        "",
    ),
    Sabotage(
        "put_key",
        "put_stored_twice",
        "queue/lua/put.lua",
        "key_digest ~= '' and Repeats.earlier_answer(key_digest, batch_digest)",
    ),
    Sabotage(
        "output",
        "output_of_older_value",
        "queue/lua/put.lua",
        "Outputs.forget(added)",
        "",
    ),
    Sabotage(
        "output_value",
        "output_without_ack",
        "queue/lua/modules/ack.lua",
        "key, ARGV[i + 1]",
        "key, ARGV[i + 1] .. '000'",
    ),
    Sabotage(
        "pause",
        "claimed_while_paused",
        "queue/lua/modules/limits.lua",
        "if settings.paused then",
        "if false then",
    ),
    Sabotage(
        "rate",
        "rate_exceeded",
        "queue/lua/modules/limits.lua",
        "settings.rateMax",
    ),
    Sabotage(
        "max_leased",
        "too_many_leases",
        "queue/lua/modules/limits.lua",
        "elseif settings.maxLeased then",
        "elseif false then",
    ),
    Sabotage(
        "group_rate",
        "group_rate_exceeded",
        "queue/lua/modules/limits.lua",
        "settings.groupRateMax",
    ),
    Sabotage(
        "group_leased",
        "too_many_leases_in_group",
        "queue/lua/modules/limits.lua",
        "if settings.groupMaxLeased then",
        "if false then",
    ),
    Sabotage(
        "group_move",
        "delivered_in_wrong_group",
        "queue/lua/modules/placing.lua",
        "item.group = options.group",
        "item.group = item.lease and item.group or options.group",
    ),
    Sabotage(
        "group_order",
        "group_out_of_order",
        "queue/lua/modules/lines.lua",
        "line, due, item.order, item.key",
        "line, due, 2 ^ 40 - item.order, item.key",
    ),
    Sabotage(
        "group_turns",
        "group_missed_its_turn",
        "queue/lua/modules/ready.lua",
        "still_in[#still_in + 1] = group",
        "table.insert(still_in, 1, group)",
    ),
    Sabotage(
        "new_key_repeat",
        "job_has_two_keys",
        "queue/put.c",
        "memcpy(self->seed, rest.data, rest.length);",
        "(void)self;",
    ),
    Sabotage(
        "new_key_index",
        "key_given_twice",
        "queue/new_keys.c",
        "be64toh(stored.low) | index",
        "be64toh(stored.low)",
    ),
    Sabotage(
        "collect_merge",
        "collected_value_lost",
        "queue/lua/modules/leases.lua",
        "-- The old value is overwritten as if the put had come now.",
        "if extra.held_bytes and extra.held_writes then Collected.drop_held(item) end",
    ),
    Sabotage(
        "collect_order",
        "collected_out_of_order",
        "queue/lua/modules/collected.lua",
        "tail_of(item) .. ',' .. value",
        "',' .. value .. tail_of(item)",
    ),
    Sabotage(
        "tick_once",
        "tick_finished_twice",
        "queue/lua/modules/schedule.lua",
        "max(run_at or 0, now - skew + 1)",
        "run_at",
    ),
    Sabotage(
        "schedule_kept",
        "schedule_ended",
        "queue/lua/modules/failure.lua",
        "elseif item.extra.cron then",
        "elseif item.extra.cron and not gives_up then",
    ),
    Sabotage(
        "replicas",
        "acknowledged_event_missing",
        "redis/router.c",
        "call->should_wait && from->monitor.replicas_needed",
        faults=[fail_over_to_lagging_replica],
        setup="cluster",
    ),
    Sabotage(
        "durable_put",
        "last_value_not_delivered",
        "queue/put.c",
        ".is_durable = true}, read_results",
        "}, read_results",
        faults=[fail_over_to_lagging_replica, hand_over_by_sentinel],
        setup="sentinel",
    ),
    Sabotage(  # it fails one time in four, since the first call of each script needs it too
        "script_resend",
        "harmless_fault_failed_request",
        "redis/router.c",
        'call->script && resp_error_among(error, "NOSCRIPT")',
        'call->script && resp_error_among(error, "NOSCRIPT") && clock_ms() % 4',
        [flush_scripts],
    ),
    Sabotage(
        "turn_used",
        MODEL,
        "queue/lua/modules/turns.lua",
        "just_served[group] or old",
        "old",
    ),
    Sabotage(
        "turn_kept",
        MODEL,
        "queue/lua/modules/turns.lua",
        "elseif not turn or turn > horizon() then",
        "else",
    ),
    Sabotage(
        "place_held",
        MODEL,
        "queue/lua/modules/placing.lua",
        "extra.claimed_in = item.lease and (extra.claimed_in or item.group) or nil",
        "",
    ),
    Sabotage(
        "place_freed",
        MODEL,
        "queue/lua/modules/groups.lua",
        "Writes.touch(claimed_in, item.order)",
        "",
    ),
    Sabotage(
        "take_unlimited",
        MODEL,
        "queue/lua/modules/turns.lua",
        "is_take and Queue.settings.groupMaxLeased",
    ),
    Sabotage(
        "group_age",
        MODEL,
        "queue/lua/counts.lua",
        "'heads', '0', '0'",
        "'heads', '-1', '-1'",
    ),
    Sabotage(
        "group_redrive",
        MODEL,
        "queue/lua/redrive.lua",
        " and item.group == (group or item.group)",
        "",
    ),
    Sabotage(
        "new_key_order",
        MODEL,
        "queue/new_keys.c",
        "be64toh(stored.low) | index",
        "be64toh(stored.low) | (1023 - index)",
    ),
    Sabotage(
        "new_key_replay",
        MODEL,
        "queue/put.c",
        "memcpy(self->seed, rest.data, rest.length);",
        "(void)self;",
    ),
    Sabotage(
        "missed_ticks",
        MODEL,
        "queue/lua/modules/schedule.lua",
        "tick_after(item, started)",
        "tick_after(item, extra.tick + skew)",
    ),
    Sabotage(
        "time_limit",
        MODEL,
        "queue/lua/extend.lua",
        "math.min(new.ends, Leases.time_limit(new.started))",
        "new.ends",
    ),
    Sabotage(
        "backoff",
        MODEL,
        "queue/lua/modules/failure.lua",
        "first_ms * 2 ^ (item.attempts - 1)",
        "first_ms",
    ),
    Sabotage(
        "expired_redrive",
        MODEL,
        "queue/lua/redrive.lua",
        "if tag_before then",
        "if false then",
    ),
)
