"""Putting ralph-ci's hooks where git looks for them, and taking them away, without losing one that is there.

The folder `hooks/` holds the same scripts, for copying by hand.
"""

import os
import re
import shlex
from pathlib import Path

from ralph_ci.core.errors import UsageError
from ralph_ci.git.repository import Repository
from ralph_ci.system.files import write_whole

_LEGACY_SUFFIX = ".legacy"
"""`pre-commit install` moves a hook that it finds to NAME.legacy, and calls it from there."""
# `basename "$0"` and `${0##*/}` in a shell; `basename(sys.argv[0])` and `basename(__file__)` in Python.
_ASKS_ITS_OWN_NAME = re.compile(rb"""basename[ (]+(-- )?["']?(\$\{?0|sys\.argv\[0\]|__file__)|\$\{0##\*/\}""")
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


def install_hook(repo: Repository, hook: str, program: str | None) -> str:
    """Writes the hook, which runs an earlier one first. Returns a sentence that says what was done."""
    folder = repo.hooks_folder
    _refuse_unusable_folder(folder, hook)
    path = folder / hook
    legacy = folder / f"{hook}{_LEGACY_SUFFIX}"
    if _is_ours(legacy) and not _is_ours(path):
        path = legacy
    if _may_be_committed(repo, folder):
        program = None  # this machine's path would be wrong for others
    script = os.fsencode(hook_script(hook, program))

    if _is_ours(path) or not os.path.lexists(path):
        write_whole(path, script, 0o777)
        return f"Installed {path}."

    kept = folder / f"{hook}{KEPT_SUFFIX}"
    _refuse_unmovable_hook(path, kept, hook)
    path.replace(kept)
    try:
        write_whole(path, script, 0o777)
    except OSError:
        kept.replace(path)
        raise
    return f"Installed {path}. The hook that was there is now {kept.name}, and runs first."


def uninstall_hook(repo: Repository, hook: str) -> str | None:
    """Removes the hook. Returns a sentence that says what was done; None where ralph-ci has no such hook."""
    folder = repo.hooks_folder
    kept = folder / f"{hook}{KEPT_SUFFIX}"
    for path in (folder / hook, folder / f"{hook}{_LEGACY_SUFFIX}"):
        if not _is_ours(path):
            continue
        # The pre-commit framework's own hook, put back as NAME.legacy, would call itself.
        would_call_itself = path.suffix == _LEGACY_SUFFIX and b"hook-impl" in _content(kept)
        if os.path.lexists(kept) and not would_call_itself:
            kept.replace(path)
            return f"Removed ralph-ci from {path}, and put the earlier hook back."
        path.unlink()
        return f"Removed {path}."
    return None


def _refuse_unusable_folder(folder: Path, hook: str) -> None:
    if folder.parts[-2:] == (".husky", "_"):
        advice = _advice_to_edit(hook, f".husky/{hook}")
        raise UsageError(f"husky writes the hooks in {folder} afresh at each install. {advice}")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"core.hooksPath is {folder}, which is no folder, so git runs no hooks. Unset it first.")


def _refuse_unmovable_hook(path: Path, kept: Path, hook: str) -> None:
    if _ASKS_ITS_OWN_NAME.search(_content(path)):
        advice = _advice_to_edit(hook, "it")
        raise UsageError(f"{path} acts on its own file name, so it can't be kept under another. {advice}")
    if os.path.lexists(kept) and _content(kept) != _content(path):
        raise UsageError(f"Both {path} and {kept.name} hold hooks that are not ralph-ci's. Join them, or remove one.")


def _advice_to_edit(hook: str, file: str) -> str:
    return f"Add the line `ralph-ci run --hook {hook}` to {file}."


def _may_be_committed(repo: Repository, folder: Path) -> bool:
    return not folder.resolve().is_relative_to(repo.common_dir) and repo.relative(folder) is not None


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _is_ours(path: Path) -> bool:
    return SIGNATURE.encode() in _content(path).splitlines()[:3]
