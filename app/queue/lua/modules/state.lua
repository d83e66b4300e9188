-- A queue's numbers, of which any that is not there is 0. Users see `puts`, `coalesced` and
-- `acked`. `deleted` counts the keys that were deleted while leased. Others are explained where
-- they are used.
--
-- They are stored in one field of `meta`: the format, eight that every queue has, and then the rest
-- by cmsgpack, which is slower.

State.LAYOUT = '>Bi7i7i7i7i7i7i7i7'
State.BYTES = 57
State.FORMAT = 3

local packed = Meta.state or string.char(State.FORMAT) .. string.rep('\0', State.BYTES - 1)
if #packed < State.BYTES or string.byte(packed) ~= State.FORMAT then
    Damage.report('meta', packed)
end
local _, clock, puts, coalesced, acked, alarm, entries, front, listed, at =
    struct.unpack(State.LAYOUT, packed)
local rest = at <= #packed and Damage.decode(cmsgpack.unpack, string.sub(packed, at)) or {}

local function pack(s)
    for name, number in pairs(rest) do
        rest[name] = number ~= 0 and number or nil
    end
    return struct.pack(State.LAYOUT, State.FORMAT, s.clock, s.puts, s.coalesced, s.acked, s.alarm,
        s.entries, s.front, s.listed) .. (next(rest) and cmsgpack.pack(rest) or '')
end

State = setmetatable({
    clock = clock, puts = puts, coalesced = coalesced, acked = acked, alarm = alarm,
    entries = entries, front = front, listed = listed, pack = pack,
}, { __newindex = rest, __index = function(_, name) return rest[name] or 0 end })
