-- wrk -s wrk.lua URL -- PATHS_FILE BODY_FILE [WANTED TIMES]
--
-- Asks for the paths in turn, by POST unless the body is empty. Given WANTED, it is a short
-- check instead of a measurement: each reply must hold that text TIMES times. The two are apart
-- because reading replies in Lua would take processor time from the server.
-- Each line of PATHS_FILE has a path, a space, and perhaps a token to send with it.
-- An Idempotency-Key among the headers is made different for each request to the first path.
-- luacheck: globals thread_number

local CHECKED_REPLIES = 1000
local threads = 0

function setup(thread)
    thread:set("thread_number", threads)
    threads = threads + 1
end

local function send_in_turn(requests)
    -- Threads start far apart, so that they do not share reads by walking in step.
    local position = math.floor(#requests * 0.618 * thread_number)
    function request()
        position = position % #requests + 1
        return requests[position]
    end
end

local function send_with_keys(template, key)
    local _, key_end = template:find("Idempotency-Key: " .. key, 1, true)
    local head, tail, sent = template:sub(1, key_end), template:sub(key_end + 1), 0
    function request()
        sent = sent + 1
        return head .. "-" .. thread_number .. "-" .. sent .. tail
    end
end

local function finish(status, text)
    io.write(text .. "\n") -- in one piece, since both threads may finish at once
    io.flush()
    require("ffi").cdef("void _exit(int)")
    require("ffi").C._exit(status)
end

local function check_replies(wanted, times)
    local pattern, replies, bytes = wanted:gsub("%p", "%%%0"), 0, 0
    function response(status, headers, body)
        if status >= 300 or select(2, body:gsub(pattern, "")) ~= times then
            finish(1, "wrong answer: " .. status .. " " .. body:sub(1, 400))
        end
        replies, bytes = replies + 1, bytes + #"HTTP/1.1 200 OK\r\n\r\n" + #body
        for name, value in pairs(headers) do
            bytes = bytes + #name + #value + 4
        end
        if replies == CHECKED_REPLIES then
            finish(0, string.format('{"reply_bytes":%f}', bytes / replies))
        end
    end
end

function init(args)
    local body, requests = io.open(args[2]):read("*a"), {}
    if #body > 0 then
        wrk.method, wrk.body = "POST", body
    end
    for line in io.lines(args[1]) do
        local path, token = line:match("^(%S+) (.*)$")
        if token ~= "" then
            wrk.headers["Authorization"] = "Bearer " .. token
        end
        requests[#requests + 1] = wrk.format(nil, path)
        wrk.path = path
    end
    if wrk.headers["Idempotency-Key"] then
        send_with_keys(requests[1], wrk.headers["Idempotency-Key"])
    elseif #requests > 1 then
        send_in_turn(requests)
    end
    if args[3] then
        check_replies(args[3], tonumber(args[4]))
    end
end

function done(summary, latency)
    local errors = summary.errors
    local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
    local format = '{"requests":%d,"us":%d,"bytes":%.0f,"failures":%d,"p99_us":%d}\n'
    io.write(format:format(summary.requests, summary.duration, summary.bytes, failures,
        latency:percentile(99)))
end
