#!lua flags=no-writes
-- Looks up an idempotency key alone. Redis refuses a script that may write while it is out of
-- memory, and a caller must not then hear that an event which was stored was not.
-- KEYS, ARGV: as for an append, without the events
-- Returns: 'replayed', the first number and the count; 'mismatch', or nothing
-- include board/lua/lib/replies.lua
-- include redis/lua/lib/clock.lua

return earlier_answer(now_ms())
