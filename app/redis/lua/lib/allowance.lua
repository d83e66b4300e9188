-- Stops a script, which must not have written yet, whose reply would be larger than the gate has
-- allowed. The gate sends it again when there is room for a large one, with an allowance of 0.
local function afford(bytes, allowance)
    if allowance > 0 and bytes > allowance then
        error({ err = 'LARGE reply' })
    end
end
