#!/usr/bin/env bash
# `make npm`: packs the client into build/tidings-client-VERSION.tgz, or into the folder given.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
destination=$(realpath -m "${1:-$root/build}")
version=$(sed -n 's/^#define TIDINGS_VERSION "\(.*\)"$/\1/p' "$root/app/base/version.h")

package=$(mktemp -d)
trap 'rm -rf "$package"' EXIT
cp "$root/build/npm/tidings.js" "$root/LICENSE" "$package"
cp "$root/app/client/api.d.ts" "$package/tidings.d.ts"
cp "$root/app/docs/client.md" "$package/README.md"
sed "s/@VERSION@/$version/" "$root/scripts/package/npm.json" >"$package/package.json"
mkdir -p "$destination"
echo "$destination/$(cd "$package" && npm pack --loglevel error --pack-destination "$destination")"
