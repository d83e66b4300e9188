-- Serves the claims of one call, or its takes, in their order.

-- As app/queue/work.c packs them: the most items, the lease in ms or 0 for a take, secret, holder.
Claim.LAYOUT = '>I2I4c16Bc0'

-- How many of the items from `first` to `last` go in one reply, and their size there. A value that
-- is kept apart is added to the record in `replies`.
local function share_out(keys, records, first, last, replies)
    local count, bytes, size_of = 0, 0, Reply.size
    for i = first, last do
        local key, record, goes_alone = keys[i], records[i] or '', false
        local format, _, flags = string.byte(record, 1, 3)
        if format ~= Record.FORMAT or #record < Record.HEAD_BYTES then
            Health.blame('items', record)
        elseif flags >= Record.HAS_EXTRA then
            -- It may be what killed its earlier consumers, so its last try endangers no others.
            local item = Record.open(key, record)
            goes_alone = item.extra.has_expired and item.attempts + 1 >= Queue.max_attempts
            record = item.extra.size and record .. Record.value(item) or record
        end
        local size = size_of(key, #record, flags % 2)
        if count > 0 and (goes_alone or bytes + size > Reply.MOST_BYTES) then
            break
        end
        count, bytes, replies[i] = count + 1, bytes + size, record
        if goes_alone then
            break
        end
    end
    return count, bytes
end

-- Redis keeps a sorted set of up to 128 short members as a list, which a batch would search once
-- for each. A long member, there only for this moment, has it use a skip list instead.
local function write_leases(items, leased)
    local padding = #leased > 64 and string.rep(redis.sha1hex(items[2]), 2)
    if padding then
        Keys.call('ZADD', 'leased', '0', padding)
    end
    State.entries = State.entries + Keys.call('ZADD', 'leased', unpack(leased))
    if padding then
        Keys.call('ZREM', 'leased', padding)
    end
    Keys.call('HSET', 'items', unpack(items))
end

-- Returns the ms until a claim that got nothing should try again, or -1; how many items each claim
-- got; the keys of those, and perhaps more; and their records.
function Claim.serve(wanted, is_take, claims)
    local queue, state = Queue, State

    -- Load as many ready items as the settings allow.
    local room = next(queue.settings) and Limits.of_queue()
    wanted = room and math.min(wanted, Limits.space(room, is_take)) or wanted
    local is_all_listed = state.turn == 0 and state.stale == 0
        and (state.priorities == 0 or Lines.first_due('') > queue.now)
    local source = is_all_listed and Backlog or Ready
    local keys, records = source.read(wanted, is_take)
    if #keys == 0 then
        Health.check_nothing_is_lost()
        local wait_ms = Limits.ms_until_claimable(room or Limits.of_queue())
        Queue.commit()
        return wait_ms, {}, {}, {}
    end

    -- Give each claim its share. A record stays as it is, behind its lease.
    local counts, replies, items, leased, total, bytes, at = {}, {}, {}, {}, 0, 0, 1
    while at <= #claims do
        local max, ms, secret, holder, next_at = struct.unpack(Claim.LAYOUT, claims, at)
        local count, size = share_out(keys, records, total + 1, math.min(total + max, #keys), replies)
        if count > 0 and not is_take then
            local ends = queue.now + ms * 1000
            local score, lease = Keys.text(ends), struct.pack(Record.LEASE, Record.LEASED,
                Record.LEASE_BYTES + #holder, secret, queue.now, ends, ms, queue.max_attempts, #holder, holder)
            for i = total + 1, total + count do
                items[2 * i - 1], items[2 * i] = keys[i], lease .. records[i]
                leased[2 * i - 1], leased[2 * i] = score, keys[i]
            end
            state.alarm = math.min(state.alarm, ends)
        end
        counts[#counts + 1], total, bytes, at = count, total + count, bytes + size, next_at
    end
    Reply.afford(bytes)

    -- Write.
    source.remove(total)
    if queue.settings.rateMax then
        Rate.count('rate', queue.settings.ratePerMs, { [''] = total }, { [''] = room })
    end
    if is_take then
        Ack.take(keys, records, total)
    else
        queue.commit(function() write_leases(items, leased) end)
    end
    return 0, counts, keys, replies -- what was read is out of date, so a claim with none asks again
end
