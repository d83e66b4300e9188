-- The Redis keys of one queue, which go by their suffixes. app/docs/queue-storage.md says what each
-- holds. KEYS[1] is `meta`. The others are not declared, since that costs time in every call.

local stem = string.sub(KEYS[1], 1, -#'meta' - 1)
Keys.stem = stem

function Keys.read(command, suffix, ...)
    local reply = redis.pcall(command, stem .. suffix, ...)
    if type(reply) == 'table' and reply.err then
        Damage.explain(reply, suffix)
    end
    return reply
end

-- Runs a command that adds to a key or, with a `sign` of -1, removes from it. Health checks the sum.
function Keys.write(sign, command, suffix, list)
    State.entries = State.entries + sign * redis.call(command, stem .. suffix, unpack(list))
end

-- Redis formats a number that it is given as a float, which is several times slower.
function Keys.text(integer)
    return string.format('%d', integer)
end
