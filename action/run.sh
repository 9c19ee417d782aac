#!/usr/bin/env bash
# Turns the action's inputs into a call of ralph-ci. An input `some-name` arrives as RALPH_ACTION_SOME_NAME.

# A check can read the variables with which this shell started. So it starts again with none, and gets them by a pipe.
if [[ "${1:-}" != --variables-follow ]]; then
  variables="$(export -p)"
  # shellcheck disable=SC2046
  export -n $(compgen -e)
  exec "$BASH" --norc "$0" --variables-follow 3< <(printf %s "$variables")
fi
IFS= read -r -d '' variables <&3
exec 3<&-
eval "$variables" 2> /dev/null
set -eo pipefail

export PATH="$RALPH_ACTION_BIN:$PATH"
out="$RALPH_ACTION_OUT" state="$RALPH_ACTION_STATE"
call=() used=" "

# In a container the checkout has another owner, and git would refuse it.
count="${GIT_CONFIG_COUNT:-0}"
export "GIT_CONFIG_KEY_$count=safe.directory" "GIT_CONFIG_VALUE_$count=*" GIT_CONFIG_COUNT=$((count + 1))

refuse() {
  echo "::error title=ralph-ci::$1"
  printf 'status=error\nopen-failures=1\nchanged-files=0\nchanged-file-list=none\n' >> "$GITHUB_OUTPUT"
  exit 2
}

# Sets $value, and notes that the input has been put to use.
take() {
  local variable
  variable="RALPH_ACTION_$(tr 'a-z-' 'A-Z_' <<< "$1")"
  value="${!variable}" used+="$1 "
}

is_on() {
  take "$1"
  case "$value" in
    true | True | TRUE) return 0 ;;
    false | False | FALSE | "") return 1 ;;
    *) refuse "The input \`$1\` must be true or false." ;;
  esac
}

pass_on() {
  for name in "$@"; do
    take "$name"
    [[ -z "$value" ]] || call+=("--$name=$value")
  done
}

if is_on sandbox; then export RALPH_CI_SANDBOX=1; fi

publish_flags=()
if is_on comment; then publish_flags+=(--comment); fi
if is_on suggest; then publish_flags+=(--suggest); fi

if take publish && [[ -n "$value" ]]; then
  mode=publish call=(publish "$value" "--key=$RALPH_ACTION_KEY" "${publish_flags[@]}")
  if [[ "$RALPH_ACTION_ON_FIX" == push ]]; then call+=(--push) used+="on-fix "; fi
elif take merge && [[ -n "$value" ]]; then
  # download-artifact gives each artifact a folder, unless it finds only one.
  mode=merge call=(merge "--out=$out" --)
  for report in "$value"/run.json "$value"/*/run.json; do
    [[ ! -f "$report" ]] || call+=("${report%/run.json}")
  done
  [[ ${#call[@]} -gt 3 ]] || refuse "The folder named by \`merge\` holds no shard's run. Download their artifacts first."
elif is_on audit-only; then
  mode=audit call=(audit "--out=$out")
  pass_on config base
  if is_on cross-check; then call+=(--cross-check); fi
elif take goal && [[ -n "$value" ]]; then
  mode=goal call=(goal start "--out=$out" "--state-dir=$state")
  pass_on config context agent branch max-rounds tokens criteria time-limit
  take checks
  while IFS= read -r check; do
    [[ -z "${check// /}" ]] || call+=("--check=$check")
  done <<< "$value"
  call+=(-- "$RALPH_ACTION_GOAL")
else
  mode=run call=(run "--out=$out" "--state-dir=$state")
  pass_on config context base trigger agent on-fix branch max-rounds tokens max-cost shard
  if is_on all; then call+=(--all); fi
  if is_on cross-check; then call+=(--cross-check); fi
  take subagents
  IFS=$', \t\r\n' read -r -d '' -a names <<< "$value" || true
  call+=(-- "${names[@]}")
fi

for name in config subagents context base all trigger agent on-fix branch max-rounds tokens max-cost shard goal criteria checks \
  time-limit max-cost merge audit-only cross-check; do
  [[ "$used" != *" $name "* ]] || continue
  take "$name"
  [[ -z "$value" || "$value" == false ]] || refuse "The input \`$name\` has no effect on \`ralph-ci $mode\`. Remove it."
done

key="$RALPH_ACTION_KEY"
unset "${!RALPH_ACTION_@}"

# The runner signals only this shell, and ralph-ci has children to end and reports to write.
ralph-ci "${call[@]}" &
child=$! code=0
trap 'kill -TERM "$child" 2> /dev/null' INT TERM
wait "$child" || code=$?
while kill -0 "$child" 2> /dev/null; do wait "$child" || code=$?; done

[[ "$mode" != publish ]] || exit "$code"
if [[ ! -f "$out/run.json" ]]; then
  [[ "$mode" != goal || "$code" != 0 ]] || { echo "status=green" >> "$GITHUB_OUTPUT" && exit; }
  (refuse "ralph-ci stopped before it could judge anything. The step's log says why.") || exit "$code"
fi
[[ ! -d "$state/cache" ]] || echo "has-cache=true" >> "$GITHUB_OUTPUT"
if [[ ${#publish_flags[@]} -gt 0 && "$code" -lt 128 ]]; then
  ralph-ci publish "$out" "--key=$key" "${publish_flags[@]}" || true
fi
[[ "$mode" != goal || "$code" != 4 ]] || code=0
exit "$code"
