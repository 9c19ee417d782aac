#!/usr/bin/env bash
# The runners whose reports need more than a class and a name to tell tests apart. Playwright gets no browser.
set -euo pipefail
checkout="$(cd "$(dirname "$0")/../../.." && pwd)"
tools="$checkout/.tools/reporters"
[ -e "$tools/installed" ] && exit
mkdir -p "$tools"

micromamba create -q -y -p "$tools/base" -c conda-forge nodejs=22.22.3
PATH="$tools/base/bin:$PATH" npm install --silent --no-audit --no-fund --prefix "$tools" \
  @playwright/test@1.66.1 bun@1.5.0 deno@2.9.6
"$checkout/.venv/bin/pip" install --quiet --target "$tools/pytest" pytest==9.2.0
touch "$tools/installed"
