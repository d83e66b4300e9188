-- The settings as app/queue/settings.c sends and reads them: a number each, and 0 for the default.
-- include queue/lua/lib/queue.lua

local SETTING_NAMES = {
    'paused', 'rateMax', 'ratePerMs', 'maxLeased', 'maxAttempts', 'keepBackoff',
}

local function all_settings()
    local values = {}
    for i, name in ipairs(SETTING_NAMES) do
        values[i] = Settings[name] or 0
    end
    return values
end
