-- The queue's numbers; see queue.lua, which makes this table as it is loaded.
State = Queue and State
