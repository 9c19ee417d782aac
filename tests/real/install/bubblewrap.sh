#!/usr/bin/env bash
# bubblewrap, for the sandbox and for views, into .tools/bubblewrap/bin. Overlays need 0.11.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../../.." && pwd)/.tools/bubblewrap"
pin=bubblewrap=0.11.1
[ "$(cat "$tools/installed" 2> /dev/null)" = "$pin" ] && exit
rm -rf "$tools"
mkdir -p "$tools/bin"

micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge "$pin"
ln -s ../conda/bin/bwrap "$tools/bin"
echo "$pin" > "$tools/installed"
