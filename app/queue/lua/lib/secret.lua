-- A lease's secret: 9 random bytes, a mark, and the millisecond at which it was given. The record
-- has no other room for that time. The mark says whether `holders` names the lease's holder.
--
-- Version 1.0.0 draws all 16 bytes at random, so of its leases neither is known.
-- include queue/lua/lib/queue.lua

local SECRET_LAYOUT, MARK_AT = '>c9BI6', 10
local ANONYMOUS, HELD = 0xa0, 0xa1

local Secret = {}

function Secret.new(random, has_holder)
    return pack(SECRET_LAYOUT, random, has_holder and HELD or ANONYMOUS, math.floor(NOW / 1000))
end

function Secret.has_holder(secret)
    return string.byte(secret, MARK_AT) == HELD
end

-- nil if it is not known.
function Secret.age_ms(secret)
    local _, mark, given_ms = unpack_bytes(SECRET_LAYOUT, secret)
    local age = math.floor(NOW / 1000) - given_ms
    local is_plausible = age >= 0 and age < 365 * 24 * HOUR_MS
    return (mark == ANONYMOUS or mark == HELD) and is_plausible and age or nil
end
