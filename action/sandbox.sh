#!/usr/bin/env bash
# Makes a runner ready for the sandbox. Only GitHub's own are changed, since they are thrown away after the job.
# Where a step fails, ralph-ci says what is missing.
set -uo pipefail

case "$RALPH_ACTION_SANDBOX" in
  true | True | TRUE) ;;
  *) exit 0 ;;
esac
[[ "${RUNNER_ENVIRONMENT:-}" == github-hosted && "${RUNNER_OS:-Linux}" == Linux ]] || exit 0

as_root() {
  if command -v sudo > /dev/null; then sudo "$@"; else "$@"; fi
}

echo "::group::Prepare the sandbox"
if ! command -v bwrap > /dev/null; then
  as_root apt-get -qq update
  as_root apt-get -qq install -y --no-install-recommends bubblewrap
fi
# Ubuntu has this restriction since 24.04. With -e, a kernel that lacks it is no error.
as_root sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
echo "::endgroup::"
