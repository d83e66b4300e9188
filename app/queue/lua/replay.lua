#!lua flags=no-writes
-- Looks up an idempotency key alone. Redis refuses a put or a log's events while it is out of
-- memory, and a sender must not then hear that what was stored was not.
-- ARGV from 3: the digests of the key and of the batch.
-- Returns as put.lua or log.lua does, or nothing.
Queue.open()

return { Repeats.earlier_answer(ARGV[3], ARGV[4]) }
