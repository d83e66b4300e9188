#!lua flags=no-writes
-- include queue/lua/lib/settings.lua

return all_settings()
