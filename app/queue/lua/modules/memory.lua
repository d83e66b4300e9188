-- Scripts that drain a queue run even when Redis is out of memory. So they must check for
-- themselves before they store what a consumer sends along.

-- Returns the bytes that Redis has to spare for that, and its `maxmemory`. Both are infinite if it
-- has no limit, or does not tell. The last quarter is left for puts, appends and clients' buffers.
function Memory.spare()
    local info = redis.pcall('INFO', 'memory')
    local function field(name)
        return type(info) == 'string' and tonumber(string.match(info, name .. ':(%d+)')) or 0
    end
    local limit = field('\nmaxmemory')
    limit = limit > 0 and limit or math.huge
    return limit * 3 / 4 - field('\nused_memory') + field('\nmem_not_counted_for_evict'), limit
end
