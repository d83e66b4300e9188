#!/usr/bin/env bash
# Installs npm packages into FOLDER/node_modules, unless just these are there already:
#   scripts/npm-install.sh FOLDER NAME@VERSION...
set -euo pipefail

folder=$1
shift
mkdir -p "$folder"
exec 9>"$folder/lock" # tests that run side by side may all ask
flock 9
[[ $(cat "$folder/installed" 2>/dev/null) != "$*" ]] || exit 0
echo "Installing with npm, into $folder: $*"
npm install --prefix "$folder" --loglevel error --no-audit --no-fund --ignore-scripts "$@"
echo "$*" >"$folder/installed"
