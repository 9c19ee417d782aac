"""The text of the plain git hooks. The folder `hooks/` holds the same, for copying by hand."""

import shlex

HOOKS = ("pre-commit", "pre-push")
SIGNATURE = "# A hook of ralph-ci, format 1. `ralph-ci uninstall` removes it."
KEPT_SUFFIX = ".before-ralph-ci"

_SCRIPT = """\
#!/bin/sh
{signature}
{read_input}
# The hook that was here before runs first, unless it is the pre-commit framework's and has just called this one.
kept="${{0%.legacy}}{suffix}"
if [ -x "$kept" ] && ! {{ [ -n "$PRE_COMMIT_RUNNING_LEGACY" ] && grep -q hook-impl "$kept"; }}; then
  {feed}"$kept" "$@" || exit
fi
{nothing_to_do}
if [ ! -f .ralph-ci.yml ] && [ ! -f .ralph-ci.yaml ]; then
  echo "ralph-ci: skipped, as there is no .ralph-ci.yml here." >&2
  exit 0
fi

{find_program}if ! command -v "$program" >/dev/null; then
  echo "ralph-ci is not on PATH. Install it and run 'ralph-ci install', or skip this hook with --no-verify." >&2
  exit 1
fi
{run}"$program" run --hook {hook}
"""
# git hands a pre-push hook the refs on its standard input, which both the earlier hook and ralph-ci need.
_PIECES = {
    "pre-commit": {"read_input": "", "feed": "", "nothing_to_do": "", "run": "exec "},
    "pre-push": {
        "read_input": '\nupdates=$(cat)\nfeed() { [ -z "$updates" ] || printf \'%s\\n\' "$updates"; }\n',
        "feed": "feed | ",
        "nothing_to_do": '[ -n "$updates" ] || exit 0\n',
        "run": "feed | ",
    },
}


def hook_script(hook: str, program: str | None = None) -> str:
    """The script for `hook`. `program` is tried before PATH, as editors start git without the shell's."""
    find_program = "program=ralph-ci\n"
    if program:
        find_program = f'program={shlex.quote(program)}\n[ -x "$program" ] || program=ralph-ci\n'
    return _SCRIPT.format(
        signature=SIGNATURE,
        suffix=KEPT_SUFFIX,
        hook=hook,
        find_program=find_program,
        **_PIECES[hook],
    )
