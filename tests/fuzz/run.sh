#!/usr/bin/env bash
# Runs each fuzz target in BUILD_DIR for SECONDS: tests/fuzz/run.sh BUILD_DIR [SECONDS]
# Without SECONDS, the targets must have been linked with replay.c, and get only their seeds.
#
# A target starts from seeds/NAME.txt, one input a line with printf's escapes, and from what earlier
# runs found. Give a target the file of a failing input to see that failure again.
set -euo pipefail

[[ $# == 1 || $# == 2 && $2 =~ ^[1-9][0-9]*$ ]] || {
    echo "usage: $0 BUILD_DIR [SECONDS]" >&2
    exit 2
}
here=$(dirname "$0")
build=$1
seconds=${2:-}

write_seeds() {
    local line number=0
    mkdir -p "$build/corpus/$1"
    while IFS= read -r line; do
        number=$((number + 1))
        printf '%b' "$line" >"$build/corpus/$1/seed-$number"
    done <"$here/seeds/$1.txt"
}

# No parser may take much memory, or long, over a few kilobytes.
fuzz() {
    if [[ -z $seconds ]]; then
        "$build/fuzz_$1" "$build/corpus/$1"/seed-*
        return
    fi
    "$build/fuzz_$1" "$build/corpus/$1" -max_total_time="$seconds" -max_len=4096 -timeout=20 \
        -malloc_limit_mb=32 -artifact_prefix="$build/$1-" -print_final_stats=1
}

status=0
for source in "$here"/fuzz_*.c; do
    name=$(basename "$source" .c)
    name=${name#fuzz_}
    write_seeds "$name"
    if fuzz "$name" &>"$build/$name.log"; then
        echo "$name: $(awk '/number_of_executed_units/ { print $2 }' "$build/$name.log") inputs, no fault"
    else
        tail -n 60 "$build/$name.log"
        echo "$name: FAILED; the whole log is $build/$name.log"
        status=1
    fi
done
exit $status
