#!/usr/bin/env bash
# The Git LFS that tests/real/test_lfs.py drives, into .tools/lfs/bin.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../../.." && pwd)/.tools/lfs"
pin=git-lfs=3.7.1
[ "$(cat "$tools/installed" 2> /dev/null)" = "$pin" ] && exit
rm -rf "$tools"
mkdir -p "$tools/bin"

# Without its dependencies, so that the tests keep the machine's own git.
micromamba create --quiet --yes --no-deps --prefix "$tools/conda" --channel conda-forge "$pin"
ln -s "$tools/conda/bin/git-lfs" "$tools/bin"
echo "$pin" > "$tools/installed"
