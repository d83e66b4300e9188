std = "lua51"
max_line_length = 100
read_globals = { "redis", "KEYS", "ARGV", "cjson", "cmsgpack", "struct", "bit" }

-- A script need not use every function of the includes that are expanded into it. Its lines are
-- longer than those of its source, where nothing else can be checked.
files["build/generated"] = { ignore = { "211", "631" } }
files["app"] = { only = { "631" } }

-- wrk's scripts talk to it through globals.
files["tests"] = {
    std = "luajit",
    globals = { "wrk", "setup", "init", "delay", "request", "response", "done" },
}
