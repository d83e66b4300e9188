-- Stops a script, which must not have written yet, whose reply would be larger than the gate has
-- allowed. The gate sends it again in parts, or as a large call, with an allowance of 0.
local function afford(bytes, allowance)
    if allowance > 0 and bytes > allowance then
        error({ err = 'LARGE reply' })
    end
end
