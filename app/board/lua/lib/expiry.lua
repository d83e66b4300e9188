-- Making a whole board vanish at once.
-- KEYS: all of a board's

local REMEMBER_MS = 600000

-- The remembered answers expire by themselves, as do an ordinary board's events; those may only be
-- hurried.
local function expire_board(ms, is_ordinary)
    local text = string.format('%d', ms)
    for i = 1, #KEYS do
        if i == 2 and is_ordinary then
            redis.call('PEXPIRE', KEYS[i], text, 'LT')
        elseif ms < REMEMBER_MS or (i ~= 4 and i ~= 5) then
            redis.call('PEXPIRE', KEYS[i], text)
        end
    end
end
