#!/usr/bin/env bash
# Debian's Composer, CMake and C compiler: tools whose output names the work tree, and so could lead out of a view.
set -euo pipefail
debian=()
for program in composer cmake gcc; do
  [ -x "/usr/bin/$program" ] || debian+=("$program")
done
[ "${#debian[@]}" -gt 0 ] || exit 0
apt-get -qq -o DPkg::Lock::Timeout=300 update
DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${debian[@]}" libc6-dev
