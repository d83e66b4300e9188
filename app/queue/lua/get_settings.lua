#!lua flags=no-writes
-- Returns, as JSON, the settings that are not at their defaults.
Queue.open()

return cjson.encode(Queue.settings)
