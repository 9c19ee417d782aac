#!/usr/bin/env bash
# The reporter that the command which `init` writes for Jest needs. The runners come from runners.sh.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../../.." && pwd)/.tools/init"
[ -e "$tools/installed" ] && exit
mkdir -p "$tools"

npm install --silent --no-audit --no-fund --prefix "$tools" jest-junit@16.0.0
touch "$tools/installed"
