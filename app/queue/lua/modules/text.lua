-- Bytes as JSON. Redis gives scripts no library that checks UTF-8 or writes base64.

local DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'

-- The forms of a character of several bytes, from RFC 3629.
local CHARACTERS = {
    '[\194-\223][\128-\191]',
    '\224[\160-\191][\128-\191]', '[\225-\236\238\239][\128-\191][\128-\191]',
    '\237[\128-\159][\128-\191]', '\240[\144-\191][\128-\191][\128-\191]',
    '[\241-\243][\128-\191][\128-\191][\128-\191]', '\244[\128-\143][\128-\191][\128-\191]',
}

function Text.is_utf8(bytes)
    for _, form in ipairs(CHARACTERS) do
        if string.find(bytes, '^[%z\1-\127]*$') then
            return true
        end
        bytes = string.gsub(bytes, form, '.')
    end
    return not string.find(bytes, '[\128-\255]')
end

-- At most `most` bytes, with no half of a character at the end; and whether any were left out.
function Text.cut(text, most)
    if #text <= most then
        return text, false
    end
    local rest_start = string.find(string.sub(text, 1, most + 1), '[^\128-\191][\128-\191]*$')
    return string.sub(text, 1, math.max((rest_start or 0) - 1, most - 3)), true
end

-- cjson escapes every slash, which no other reply does.
function Text.quote(text)
    return (string.gsub(cjson.encode(text), '\\/', '/'))
end

function Text.base64(bytes)
    return (string.gsub(bytes, '..?.?', function(group)
        local bits, digits = struct.unpack('>I3', group .. '\0\0'), ''
        for i = 0, 3 do
            local digit = math.floor(bits / 64 ^ (3 - i)) % 64 + 1
            digits = digits .. (i <= #group and string.sub(DIGITS, digit, digit) or '=')
        end
        return digits
    end))
end
