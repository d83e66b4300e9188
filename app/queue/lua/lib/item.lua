-- Reading an item from its record. A record is the state, the version, the sizes of a value that is
-- kept apart and of the error, the lease's secret, the order, and the content: the error and then
-- the value. All but the state stay as bytes until someone needs more.
--
-- A script handles one item at a time, so there is one `item`, which Item.open fills anew: a table
-- for each would cost more than the rest of the work.
-- include queue/lua/lib/state.lua
-- include queue/lua/lib/writes.lua

local RECORD_LAYOUT, CONTENT_START, ORDER_BYTES = '>c36c7c5c16c7', 72, 7
local SIZES_LAYOUT, NO_SIZES = '>I3I2', string.rep('\0', 5)
local NO_VERSION, NO_SECRET = string.rep('\255', 7), string.rep('\0', 16)

-- Larger values are kept apart, so that a script can read and rewrite a thousand records quickly
-- whatever they hold.
local INLINE_BYTES = 512

-- Formats are numbered below the first printable byte, so text in a record's place is damage.
local LAST_POSSIBLE_FORMAT = 31

local Item = {}

-- Scripts set the fields of the first line, and the content through Item.fill. The others say what
-- Redis holds, so that only differences are written.
local item = {
    state = false, version = false, secret = false, order = false,
    key = false, sizes = false, content = false, apart_value = false, record = false,
    stored = false, stored_sizes = false, stored_secret = false, stored_order = false,
}

-- The records that this script has planned to write; false for one that it removes.
local rewritten = {}

-- Called with the key of a damaged record. If it returns, the key counts as absent.
function Item.on_damage()
    damaged(Key.items)
end

local function refuse(key, record)
    local format = string.byte(record) or 0
    if format > RECORD_FORMAT and format <= LAST_POSSIBLE_FORMAT then
        newer(Key.items)
    end
    Item.on_damage(key)
end

-- The size of the value if it is kept apart, or 0, and the size of the error.
local function split_sizes(sizes)
    if sizes == NO_SIZES then
        return 0, 0
    end
    return unpack_bytes(SIZES_LAYOUT, sizes)
end

-- Gives nothing for a record that is damaged, or not of this format.
local function decode(record)
    if #record < CONTENT_START - 1 or string.byte(record) ~= RECORD_FORMAT then
        return
    end
    local state, version, sizes, secret, order = unpack_bytes(RECORD_LAYOUT, record)
    if sizes == NO_SIZES or CONTENT_START - 1 + select(2, split_sizes(sizes)) <= #record then
        return State.stored[state], version, sizes, secret, order
    end
end

function Item.content()
    item.content = item.content or sub(item.record, CONTENT_START)
    return item.content
end

function Item.error()
    local _, error_size = split_sizes(item.sizes)
    return error_size > 0 and sub(Item.content(), 1, error_size) or ''
end

function Item.value_size()
    local apart_size, error_size = split_sizes(item.sizes)
    return apart_size > 0 and apart_size or #Item.content() - error_size
end

function Item.value()
    local apart_size, error_size = split_sizes(item.sizes)
    if apart_size == 0 then
        return error_size == 0 and Item.content() or sub(Item.content(), error_size + 1)
    end
    local value = read('HGET', Key.values, item.key)
    return value and #value == apart_size and value or damaged(Key.values)
end

local function set_content(error_text, inline_value, apart_size)
    local has_sizes = apart_size > 0 or error_text ~= ''
    item.sizes = has_sizes and pack(SIZES_LAYOUT, apart_size, #error_text) or NO_SIZES
    item.content = error_text .. inline_value
end

function Item.fill(value, error_text)
    item.apart_value = #value > INLINE_BYTES and value
    set_content(error_text, item.apart_value and '' or value, item.apart_value and #value or 0)
end

function Item.set_error(error_text)
    local apart_size, error_size = split_sizes(item.sizes)
    set_content(error_text, sub(Item.content(), error_size + 1), apart_size)
end

-- Makes `item` the key's item as it is now, and returns its state. `record` is from Item.fetch.
function Item.open(key, record)
    if rewritten[key] ~= nil then
        record = rewritten[key]
        Writes.follow_earlier()
    end
    local stored, version, sizes, secret, order
    if record then
        stored, version, sizes, secret, order = decode(record)
        if not stored then
            refuse(key, record)
        end
    end
    if not stored then
        stored, version, sizes, secret, order = State.ABSENT, NO_VERSION, NO_SIZES, NO_SECRET, ''
    end
    item.key, item.record, item.content, item.apart_value = key, record, false, false
    item.stored, item.stored_sizes, item.stored_secret, item.stored_order =
        stored, sizes, secret, order
    item.state, item.version, item.sizes, item.secret, item.order =
        stored, version, sizes, secret, order
    if stored.expired then
        item.state, item.secret = stored.expired, NO_SECRET
        if stored.fate ~= PARKED and Item.error() == '' then
            Item.set_error('lease expired')
        end
    end
    return item.state
end

-- The records of `count` keys of a list, from `first` on.
function Item.fetch(keys, first, count)
    return count > 0 and read('HMGET', Key.items, unpack(keys, first, first + count - 1)) or {}
end

function Item.open_one(key)
    return Item.open(key, read('HGET', Key.items, key))
end

-- The order is the number of the put that gave an item its place. Equal scores sort bytewise, so an
-- item's member in the schedule is its order and then its key.
function Item.keys_of(members)
    local keys = {}
    for i = 1, #members do
        keys[i] = sub(members[i], ORDER_BYTES + 1)
    end
    return keys
end
