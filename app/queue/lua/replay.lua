#!lua flags=no-writes
-- Looks up an idempotency key alone. Redis refuses a put while it is out of memory, and a producer
-- must not then hear that items which were stored were not.
-- ARGV from 3: the digests of the key and of the batch.
-- Returns as put.lua does, or nothing.
Queue.open()

return { Repeats.earlier_answer(ARGV[3], ARGV[4]) }
