-- A list expires whole, so presence that keeps changing would keep every older event for ever. The
-- first such event therefore notes the place before it, as `m CURSOR TIME BYTES` at the end of the
-- marks: the time of the event before that place, and the bytes since. A later write of presence
-- drops those events once they would have expired. Any other append clears the note.
-- include board/lua/lib/opening.lua

-- Returns the note as it is to be after this batch, or nil.
local function drop_aged(batch)
    local cursor, time, bytes = string.match(log.note or '', NOTE_PATTERN)
    if cursor and now - time >= tonumber(ARGV[2]) then
        local kept = log.seq - string.match(cursor, '^%d+')
        if kept < redis.call('LLEN', events_key) then
            redis.call('LTRIM', events_key, -kept, -1)
            log.dropped, log.bytes = cursor, tonumber(bytes)
        end
        cursor = nil
    end
    if not cursor and log.bytes > 0 and #batch.events > 0 then
        cursor, time, bytes = log.head, log.time, 0
    end
    return cursor and string.format(' m %s %s %d', cursor, time, bytes + batch.bytes)
end
