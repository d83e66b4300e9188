#!lua flags=allow-oom
-- ARGV from 3: the name and the number of each setting to change; 0 is the default.
-- Returns as get_settings.lua does.
Queue.open()

-- What the history has been given so far is kept by the old setting.
History.update()

local settings, is_changed = Queue.settings, {}
for i = 3, #ARGV, 2 do
    local name, value = ARGV[i], ARGV[i + 1] ~= '0' and tonumber(ARGV[i + 1]) or nil
    settings[name], is_changed[name] = value, value ~= settings[name] or nil
end

if next(is_changed) then
    local text = next(settings) and cjson.encode(settings)
    Writes.call(text and 'HSET' or 'HDEL', 'meta', 'settings', text)
    Rate.expire('rate', settings.ratePerMs, 0)
    Rate.expire('grouprate', settings.groupRatePerMs, 0)
    Writes.wakes_claims = true
end

-- The groups' turns were worked out under the old limits.
if is_changed.groupMaxLeased or is_changed.groupRateMax or is_changed.groupRatePerMs then
    Writes.touch('', 0)
    if State.named > 0 then
        Health.set_chore('review ')
    end
end
Writes.commit()
if settings.noHistory then
    History.remove()
end
return cjson.encode(settings)
