#!/usr/bin/env bash
# Installs the action's own checkout beside the job's Python, and names the folders and caches of this run.
set -euo pipefail

home="$RUNNER_TEMP/ralph-ci"

# Sets $python and $libraries if $1 is a Python that can install ralph-ci. $2 is a folder with its shared library.
try_python() {
  python="$1" libraries="${2:-}"
  [[ -n "$python" ]] || return 1
  with_libraries "$python" -I -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' 2> /dev/null
}

with_libraries() {
  if [[ -n "$libraries" ]]; then
    LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$@"
  else
    "$@"
  fi
}

refuse() {
  echo "::error title=ralph-ci::$1"
  exit 2
}

choose_python() {
  if [[ -n "$RALPH_ACTION_PYTHON" ]]; then
    try_python "$RALPH_ACTION_PYTHON" || refuse "The input \`python\` names no Python 3.11 or newer that has venv and pip."
    return
  fi
  # setup-python's builds look for libpython at a fixed path, which containers and self-hosted runners don't have.
  try_python "$RALPH_ACTION_SET_UP_PYTHON" "${RALPH_ACTION_SET_UP_PYTHON%/*/*}/lib" && return
  for name in python3 python3.13 python3.12 python3.11; do
    try_python "$name" && return
  done
  refuse "No Python 3.11 or newer with venv and pip starts in this job. Install one, and name it in the input \`python\`."
}

# The loader has read LD_LIBRARY_PATH by the time that Python runs. It is put back then, or the project's own Python
# would load this one's library in every check.
write_launcher() {
  cat > "$home/launch.py" <<'END'
import os, runpy, sys

# macOS strips the variable on the way here.
own = os.environ.pop("LD_LIBRARY_PATH", "").partition(":")[2]
if own:
    os.environ["LD_LIBRARY_PATH"] = own
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
END
  cat > "$home/bin/ralph-ci" <<END
#!/usr/bin/env bash
export LD_LIBRARY_PATH=$(printf %q "$libraries")"\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}"
exec $(printf '%q ' "$home/venv/bin/python" -I "$home/launch.py" "$home/venv/bin/ralph-ci") "\$@"
END
  chmod +x "$home/bin/ralph-ci"
}

if [[ ! -x "$home/bin/ralph-ci" ]]; then
  choose_python
  echo "::group::Install ralph-ci"
  # With -I, no venv.py or pip.py in the judged repository is imported.
  with_libraries "$python" -I -m venv "$home/venv"
  with_libraries "$home/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
  # This folder holds no `python`, so it can go on PATH.
  mkdir -p "$home/bin"
  if [[ -n "$libraries" ]]; then
    write_launcher
  else
    ln -s "$home/venv/bin/ralph-ci" "$home/bin/ralph-ci"
  fi
  echo "$home/bin" >> "$GITHUB_PATH"
  echo "::endgroup::"
fi

key="${RALPH_ACTION_ARTIFACT_NAME:-ralph-ci}${RALPH_ACTION_SHARD:+-shard-${RALPH_ACTION_SHARD/\//-of-}}"
key="${key//[^A-Za-z0-9._-]/-}"
out="$(mktemp -d "$home/run-XXXXXX")"

# Other events, such as pull_request_target and workflow_run, may run a request's code in the default branch's scope.
case "$GITHUB_EVENT_NAME" in
  push | schedule | workflow_dispatch) owner=branch may_save=true ;;
  pull_request | merge_group) owner=request may_save=true ;;
  *) owner=request may_save=false ;;
esac
caches="ralph-ci-1/$GITHUB_JOB/$key"

cat >> "$GITHUB_OUTPUT" <<END
bin=$home/bin
out=$out
state=$home/state/$key
key=$key
cache-key=$caches/$owner/$GITHUB_RUN_ID-${out##*-}
own-caches=$caches/$owner/
branch-caches=$caches/branch/
may-save-cache=$may_save
END
