#!/usr/bin/env bash
# Debian's RSpec. The other test runners whose output ralph-ci reads come from runners.sh and php.sh.
set -euo pipefail
command -v rspec > /dev/null && exit

apt-get -qq -o DPkg::Lock::Timeout=300 update
DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends ruby-rspec
