#!/usr/bin/env bash
# The upload has failed, and the runner deletes the run's folder with the job. So the fixes go into the log.
set -euo pipefail

out="$RALPH_ACTION_OUT"
patch="$out/fixes.patch"
most_bytes=1000000

message="The run's folder was not uploaded. Until the job ends it is $out, for a later step to keep (output log-dir)."
if [[ ! -s "$patch" ]]; then
  echo "::warning title=ralph-ci::$message"
  exit
fi
message+=" The fixes are in $patch (output patch)"
if [[ "$(wc -c < "$patch")" -gt "$most_bytes" ]]; then
  echo "::warning title=ralph-ci::$message. They are too large for the log."
  exit
fi
echo "::warning title=ralph-ci::$message, and in this step's log."

# As base64, since a log keeps neither line ends nor control characters, and since the runner would obey commands in it.
echo "::group::fixes.patch: copy these lines into: base64 --decode | git apply"
base64 < "$patch"
echo "::endgroup::"
