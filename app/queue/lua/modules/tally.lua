-- What /metrics tells of a queue's attempts: a list of numbers in the field `tally` of `meta`.

-- The counters. ENDINGS is how many the history has been given, which numbers its events.
Tally.FAILED = 1
Tally.DEAD = 2
Tally.ENDINGS = 3

-- Two histograms follow. Each is its sum in ms, a count for each of these bounds, and one for more.
Tally.WAITS = 4
Tally.RUNS = 18
Tally.LENGTH = 31
local BOUNDS_MS = { 10, 50, 250, 1000, 5000, 15000, 60000, 300000, 900000, 3600000, 14400000, 864e5 }

-- These numbers are not worth stopping a queue for, so damaged ones start afresh.
local is_sound, numbers = pcall(cmsgpack.unpack, Meta.tally or '')
if not (is_sound and type(numbers) == 'table' and #numbers == Tally.LENGTH) then
    numbers = {}
    for i = 1, Tally.LENGTH do
        numbers[i] = 0
    end
end
Tally = { numbers = numbers, bounds_ms = BOUNDS_MS }

function Tally.observe(histogram, ms, count)
    local bucket = 1
    while ms > (BOUNDS_MS[bucket] or ms) do
        bucket = bucket + 1
    end
    numbers[histogram] = numbers[histogram] + ms * count
    numbers[histogram + bucket] = numbers[histogram + bucket] + count
end
