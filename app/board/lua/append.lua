#!lua
-- include board/lua/lib/append.lua

return append(given_events())
