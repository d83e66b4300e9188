-- The fields of `meta`, each false if it is absent.

local state, skew, settings, chore, is_forgetting, epoch, tally = unpack(Keys.call('HMGET', 'meta',
    'state', 'skew', 'settings', 'chore', 'forgetting', 'epoch', 'tally'))
Meta = {
    state = state, skew = skew, settings = settings, chore = chore, is_forgetting = is_forgetting,
    epoch = epoch, tally = tally,
}
