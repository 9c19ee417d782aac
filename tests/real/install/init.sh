#!/usr/bin/env bash
# For the commands that `init` writes: Jest's reporter, and flake8. The runners come from runners.sh.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../../.." && pwd)/.tools/init"
[ -e "$tools/installed" ] && [ -e "$tools/venv/bin/flake8" ] && exit
mkdir -p "$tools"

npm install --silent --no-audit --no-fund --prefix "$tools" jest-junit@16.0.0
python3 -m venv "$tools/venv"
"$tools/venv/bin/pip" install --quiet flake8==7.5.0
touch "$tools/installed"
