-- The keys that a queue can have.
Suffixes = {
    -- Those that can be made again from the records.
    DERIVED = [[backlog lines leased delays dead heads expiries schedules
        turns0 turns1 turns2 turns3 turns4 turns5 turns6 turns7 turns8 turns9]],
    OTHERS = [[meta items values collected index unfiled rate ratetimes grouprate groupratetimes
        versions versionindex versiontimes outputs outputindex outputtimes outputsizes
        replies replytimes logs endings]],
}

-- UNLINK leaves the freeing to another thread of Redis.
function Suffixes.unlink(suffixes)
    local keys = {}
    for suffix in string.gmatch(suffixes, '%w+') do
        keys[#keys + 1] = Keys.stem .. suffix
    end
    redis.call('UNLINK', unpack(keys))
end
