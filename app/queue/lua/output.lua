#!lua flags=no-writes
-- What has become of the latest values of keys.
-- ARGV from 3: the keys.
-- Returns for each 'done' and the output, 'dead' and the error, 'not kept', 'pending' or 'unknown'.
Queue.open_swept()

local function outcome(item)
    if item.state == Record.DEAD then
        return { 'dead', item.extra.error or '' }
    elseif item.state ~= Record.ABSENT then
        return { 'pending', '' }
    end
    local output = Recent.recall(Recent.OUTPUTS, item.key)
    if output == Outputs.NOT_KEPT then
        return { 'not kept', '' }
    end
    return { output and 'done' or 'unknown', output or '' }
end

local answers, bytes = {}, 0
for i, item in ipairs(Record.fetch({ unpack(ARGV, 3) })) do
    answers[i] = outcome(item)
    bytes = bytes + #answers[i][2]
    Reply.afford(bytes)
end
return answers
