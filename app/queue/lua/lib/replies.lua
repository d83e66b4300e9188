-- The answers to puts that had an idempotency key. An entry is the batch's digest and its results.
-- include queue/lua/lib/expiring.lua

-- What became of a request, as app/queue/put.c reads it. Its results follow this letter.
local STORED, REPLAYED, MISMATCH = 'S', 'R', 'M'

local replies_of_this_call = {}

-- The answer to a request whose key has been used, or nil.
local function earlier_answer(key_digest, batch_digest)
    local earlier = replies_of_this_call[key_digest]
        or Expiring.content(Replies, read('HGET', 'replies', key_digest))
    if earlier then
        local is_same = sub(earlier, 1, #batch_digest) == batch_digest
        return is_same and REPLAYED .. sub(earlier, #batch_digest + 1) or MISMATCH
    end
end
