#!/usr/bin/env bash
# A git with reftable and with hooks in its config, into .tools/git/bin. The other tests keep the machine's own.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../../.." && pwd)/.tools/git"
pin=git=2.56.0
[ "$(cat "$tools/installed" 2> /dev/null)" = "$pin" ] && exit
rm -rf "$tools"
mkdir -p "$tools/bin"

# Only git is linked, so that the perl and curl that come with it stay off PATH.
micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge "$pin"
ln -s ../conda/bin/git "$tools/bin"
echo "$pin" > "$tools/installed"
