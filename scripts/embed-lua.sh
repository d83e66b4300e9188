#!/usr/bin/env bash
# Usage: scripts/embed-lua.sh OUT_DIR
#
# Turns each app/PART/lua/NAME.lua into the C constant PART_NAME_script, in OUT_DIR/scripts.c, and
# leaves the text that Redis will run in OUT_DIR/PART_NAME.lua. redis_all_scripts lists them.
#
# The line `-- include PATH` stands for the file app/PATH, the first time that a script reaches it.
#
# A file app/PART/lua/modules/NAME.lua is a module. It fills in the table `Name`, which any script
# or module of that part can use. Redis keeps nothing between calls, and making functions is most of
# what a small call costs. So a module runs only when a call first uses it. A line
# `Name.CONSTANT = LITERAL` is not even that: the literal is put wherever the name stands.
set -euo pipefail
shopt -s nullglob

mkdir -p "$1"
out=$(realpath "$1")
cd "$(dirname "$0")/../app"
declare -A included
all=

expand() {
    local line
    while IFS= read -r line; do
        if [[ $line != '-- include '* ]]; then
            printf '%s\n' "$line"
        elif [[ -z ${included[$line]:-} ]]; then
            included[$line]=yes
            expand "${line#-- include }"
        fi
    done <"$1"
}

# A sed script that puts the constants of these modules in place of their names.
inline_constants() {
    sed -nE 's/\\/\\\\/g; s/^([A-Z][a-z]+)\.([A-Z_]+) = ([0-9]+|'"'.*'"')$/\/^\1\\.\2 = \/d; s\/\\<\1\\.\2\\>\/\3\/g/p' "$@"
}

# Usage: with_modules SCRIPT MODULE_FILE...
with_modules() {
    local script=$1 file name names=()
    shift
    for file; do
        name=$(basename "$file" .lua)
        names+=("${name^}")
    done
    head -n 1 "$script"
    {
        echo "local modules = {}"
        echo "setmetatable(modules, { __index = function(_, missing)"
        for name in "${names[@]}"; do
            file=${script%/*}/modules/${name,}.lua
            echo "if missing == '$name' then"
            grep -q "^$name = " "$file" || echo "$name = {}"
            expand "$file"
            echo "return $name end"
        done
        echo "end })"
        expand "$script" | tail -n +2
    } | sed -E -e '/^ *--/d' -f <(inline_constants "$@") \
        -e "s/(^|[^'])\\<($(IFS='|' && echo "${names[*]}"))\\>/\\1modules.\\2/g"
}

embed() {
    local name=$1 file=$2 writes=true
    [[ $(head -n 1 "$file") != *no-writes* ]] || writes=false
    echo "static const char ${name}_source[] = {"
    od -An -v -tx1 "$file" | sed -E "s/ (..)/'\\\\x\\1',/g"
    echo "0};"
    echo "const redis_script ${name}_script = {"
    echo "    ${name}_source, \"$(sha1sum <"$file" | cut -c1-40)\", $writes};"
}

rm -f "$out"/*.lua
{
    echo '#include "redis/redis.h"'
    for source in */lua/*.lua; do
        name=${source%%/*}_$(basename "$source" .lua)
        included=()
        modules=("${source%/*}"/modules/*.lua)
        if ((${#modules[@]})); then
            with_modules "$source" "${modules[@]}"
        else
            expand "$source"
        fi >"$out/$name.lua"
        embed "$name" "$out/$name.lua"
        all+="&${name}_script, "
    done
    echo "const redis_script *const redis_all_scripts[] = {${all}NULL};"
} >"$out/scripts.c.new"
mv "$out/scripts.c.new" "$out/scripts.c"
