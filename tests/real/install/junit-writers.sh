#!/usr/bin/env bash
# What gives Jest and `go test` a JUnit report.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../../.." && pwd)/.tools/junit-writers"
[ -e "$tools/installed" ] && exit
mkdir -p "$tools"
cd "$tools"

npm install --silent --no-audit --no-fund --prefix . jest-junit@16.0.0
apt-get -qq download gotestsum || { apt-get -qq -o DPkg::Lock::Timeout=300 update && apt-get -qq download gotestsum; }
dpkg-deb --extract gotestsum_*.deb go
touch installed
