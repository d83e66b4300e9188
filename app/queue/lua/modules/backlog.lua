-- The list of keys that were put ready, with no group or priority, in order. Most items of most
-- queues are such, and an entry here takes a quarter of the memory of one in `lines`.
--
-- The list has State.listed entries, numbered from State.front + 1. An item's `slot` is its entry's
-- number. Taking an entry out of the middle of a list is slow. So when an item leaves, its entry
-- stays and is stale. Stale entries are passed over, and are dropped when they reach the front.

local entries_read = 0

-- The next `count` entries, at most a chunk: their keys, and the records of those.
function Backlog.read_entries(count)
    count = math.min(count, Step.CHUNK, State.listed - entries_read)
    if count <= 0 then
        return {}, {}
    end
    local keys =
        Keys.call('LRANGE', 'backlog', Keys.text(entries_read), Keys.text(entries_read + count - 1))
    entries_read = entries_read + (#keys == count and count or Health.blame('backlog'))
    return keys, Keys.call('HMGET', 'items', unpack(keys))
end

-- The first `count` items, or fewer if they are large. None of the entries may be stale.
function Backlog.read(count)
    local keys, records, bytes, front, unpack_bytes = {}, {}, 0, State.front, struct.unpack
    while entries_read < math.min(count, State.listed) and bytes < Reply.MOST_BYTES do
        local before = entries_read
        local more_keys, more_records = Backlog.read_entries(count - before)
        if before == 0 then
            keys, records = more_keys, more_records
        end
        for i = 1, #more_keys do
            local key, record = more_keys[i], more_records[i] or ''
            if #record < Record.HEAD_BYTES or string.byte(record) ~= Record.FORMAT
                or unpack_bytes('>I6', record, Record.SLOT_AT) ~= front + before + i then
                Health.blame('items', record)
            end
            keys[before + i], records[before + i], bytes = key, record, bytes + #key + #record
        end
    end
    return keys, records
end

-- Queue.save trims the list.
function Backlog.remove(entries)
    State.front, State.listed = State.front + entries, State.listed - entries
end
