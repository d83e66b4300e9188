-- Erases keys that were deleted while leased, and whose lease then expired: nobody will come for
-- them. A script includes this where it is to happen.
do
    local gone = members_due('gone', 100, 0)
    local gone_keys = Item.keys_of(gone)
    for i, record in ipairs(Item.fetch(gone_keys, 1, #gone_keys)) do
        if confirm_member('gone', gone[i], open(gone_keys[i], record)) then
            erase(open(gone_keys[i], record))
        end
    end
end
