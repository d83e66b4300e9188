#!/usr/bin/env bash
# Usage: scripts/embed-lua.sh OUT_DIR
#
# Turns each app/PART/lua/NAME.lua into the C constant PART_NAME_script, in OUT_DIR/scripts.c, and
# leaves the text that Redis will run in OUT_DIR/PART_NAME.lua. redis_all_scripts has each text.
#
# The line `-- include PATH` stands for the file app/PATH, the first time that a script or a module
# reaches it.
#
# A file app/PART/lua/modules/NAME.lua is a module. It fills in the table `Name`, which any script
# or module of that part can use. Redis keeps nothing between calls, and making functions is most of
# what a small call costs. So a module runs only when a call first uses it. A line
# `Name.CONSTANT = LITERAL` is not even that: the literal is put wherever the name stands.
#
# Such a part's scripts with the same first line are joined in OUT_DIR/PART_FLAGS.lua, and the first
# byte of ARGV[1] chooses one by its `entry`. With a copy of the modules in each, Lua's heap would be
# several times as large, and every call a tenth slower.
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

# A sed script that puts the number of each of these modules in place of its name.
number_modules() {
    local file name number=0
    printf '%s\n' 's/^function ([A-Z][a-z]+\.\w+)\(/\1 = function(/'
    for file; do
        name=$(basename "$file" .lua)
        printf '%s\n' "s/(^|[^'])\\<${name^}\\>/\\1modules[$((++number))]/g"
    done
}

# Tables are made at their full size, and a module is found by its number in two steps. Growing
# the tables and comparing names took 4% of a small call.
print_modules() {
    local file name number=0
    echo "local modules = { $(printf 'nil, %.0s' "$@")}"
    echo "setmetatable(modules, { __index = function(_, missing)"
    for file; do
        name=$(basename "$file" .lua)
        ((number == 0 || number % 7)) || echo end
        ((number++ % 7)) || echo "if missing < $((number + 7)) then"
        echo "if missing == $number then"
        grep -q "^${name^} = " "$file" ||
            echo "${name^} = { $(sed -nE "s/^function ${name^}\.(\w+).*/\1 = nil,/p" "$file" | xargs) }"
        included=()
        expand "$file"
        echo "return ${name^} end"
    done
    echo "end end })"
}

# Usage: join_scripts MODULE_DIR SCRIPT...
join_scripts() {
    local modules=("$1"/*.lua) file entry=0
    shift
    head -n 1 "$1"
    {
        print_modules "${modules[@]}"
        echo "local entry = string.byte(ARGV[1])"
        for file; do
            echo "if entry == $((++entry)) then"
            expand "$file" | tail -n +2
            echo "end"
        done
    } | sed -E -e '/^ *--/d' -f <(inline_constants "${modules[@]}") \
        -f <(number_modules "${modules[@]}")
}

# Usage: embed TEXT_NAME SCRIPT...
embed() {
    local text=$1 file=$out/$1.lua writes=true entry=0 script name
    shift
    [[ $(head -n 1 "$file") != *no-writes* ]] || writes=false
    echo "static const char ${text}_source[] = {"
    od -An -v -tx1 "$file" | sed -E "s/ (..)/'\\\\x\\1',/g"
    echo "0};"
    for script; do
        name=${script%%/*}_$(basename "$script" .lua)
        echo "const redis_script ${name}_script = {"
        echo "    ${text}_source, \"$(sha1sum <"$file" | cut -c1-40)\", $writes, $((++entry))};"
    done
    all+="&${name}_script, "
}

embed_each() {
    local script name
    for script in "$1"/lua/*.lua; do
        name=$1_$(basename "$script" .lua)
        included=()
        expand "$script" >"$out/$name.lua"
        embed "$name" "$script"
    done
}

embed_joined() {
    local first_line flags scripts
    while read -r first_line; do
        mapfile -t scripts < <(grep -lxF -- "$first_line" "$1"/lua/*.lua)
        flags=$(sed -E 's/^#!lua( flags=)?//; s/\W/_/g' <<<"$first_line")
        included=()
        join_scripts "$1/lua/modules" "${scripts[@]}" >"$out/$1_${flags:-no_flags}.lua"
        embed "$1_${flags:-no_flags}" "${scripts[@]}"
    done < <(head -qn 1 "$1"/lua/*.lua | sort -u)
}

rm -f "$out"/*.lua
{
    echo '#include "redis/redis.h"'
    for folder in */lua; do
        if [[ -d $folder/modules ]]; then
            embed_joined "${folder%/*}"
        else
            embed_each "${folder%/*}"
        fi
    done
    echo "const redis_script *const redis_all_scripts[] = {${all}NULL};"
} >"$out/scripts.c.new"
mv "$out/scripts.c.new" "$out/scripts.c"
