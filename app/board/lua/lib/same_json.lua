-- Whether two texts are the same JSON value. A client that has parsed a value cannot write its
-- escapes, its numbers and the order of its members as they were.
local function same_value(a, b)
    if type(a) ~= 'table' or type(b) ~= 'table' then
        return a == b
    end
    for name, value in pairs(a) do
        if not same_value(value, b[name]) then
            return false
        end
    end
    for name in pairs(b) do
        if a[name] == nil then
            return false
        end
    end
    return true
end

-- cjson reads [] and {} alike, so an empty array is given an element that no other value has.
-- Nil for what cjson refuses: half a surrogate pair.
local function decode(text)
    text = string.gsub(text, '%[%]', '[-Infinity]')
    local is_json, value = pcall(cjson.decode, text)
    if is_json then
        return value
    end
end

local function same_json(a, b)
    if a == b then
        return true
    end
    local value = decode(a)
    return value ~= nil and same_value(value, decode(b))
end
