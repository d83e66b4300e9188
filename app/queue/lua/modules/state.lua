-- A queue's numbers, of which any that is not there is 0. Users see `puts`, `coalesced` and `acked`.
-- `deleted` counts the keys that were deleted while leased. The modules that use the others explain
-- them. Queue.save stores them in the field `state` of `meta`.

State.FORMAT = 3

local packed = Keys.read('HGET', 'meta', 'state')
local is_sound, format, numbers = pcall(cmsgpack.unpack, packed or cmsgpack.pack(State.FORMAT, {}))
if not (is_sound and format == State.FORMAT and type(numbers) == 'table') then
    Damage.report('meta', packed)
end

State = setmetatable(numbers, { __index = function() return 0 end })
