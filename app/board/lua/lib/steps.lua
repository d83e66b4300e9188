-- Redis cannot tell an event's size without handing it over, which takes a millisecond for the
-- largest. So a list is walked in steps: one by one if its events are large on average, and
-- otherwise in as many as cannot come to more than 4 MiB.
local function safe_step(list_bytes, length)
    local most = list_bytes <= 4194304 and 128 or 16
    local step = math.min(math.floor(16384 * length / (list_bytes + 1)), most)
    -- In the middle of a very long list, finding the place costs more than the events do.
    return math.max(step, math.ceil(length / 65536))
end
