"""Ends a commit hook that no rule matches, before click, YAML or the rest of ralph-ci is imported.

It goes by the rules that the full program left in git's directory when it last had nothing to run
(`app/idle_rules.py`), and hands over on any doubt. Standard library only.
"""

import hashlib
import json
import os
import re

from ralph_ci import __version__

FORMAT = 1
RULES_FILE = "ralph-ci-rules.json"

HOOK_COMMANDS = (
    ["run", "--hook", "pre-commit"],
    ["run", "--hook", "pre-commit", "--no-agents"],
    ["run", "--staged"],
)
# Inside a loop, under `pre-commit run --from-ref` and in CI, the staged files may not be what counts.
_DOUBTFUL_VARIABLES = ("RALPH_LOOP_DEPTH", "PRE_COMMIT_FROM_REF", "CI", "GITHUB_ACTIONS", "GITLAB_CI")
_STAGED_FILES = "diff --cached -z --name-only --no-renames --no-ext-diff --no-relative --ignore-submodules=none"
_NOTHING_TO_RUN = b"""\
ralph-ci: nothing to run.
RALPH_LOOP_OPEN_FAILURES=0
RALPH_LOOP_CHANGED_FILES=0
RALPH_LOOP_CHANGED_FILE_LIST=none
"""


def end_if_idle(arguments: list[str] | tuple[str, ...]) -> bool:
    """Prints a green result and gives True where the command is such a hook. Otherwise it does nothing."""
    if list(arguments) not in HOOK_COMMANDS or any(name in os.environ for name in _DOUBTFUL_VARIABLES):
        return False
    try:
        if not _no_rule_matches():
            return False
        os.write(1, _NOTHING_TO_RUN)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, re.error):
        return False
    return True


def fingerprint(path: str) -> str:
    """Changes with a file's content, and with the names below a folder. Empty where there is neither."""
    if os.path.isfile(path):
        with open(path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    if not os.path.isdir(path):
        return ""
    names: list[str] = []
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if name not in (".git", "node_modules", ".venv", ".ralph-ci")]
        names.extend(os.path.relpath(os.path.join(folder, name), path) for name in files)
    return hashlib.sha256(ascii(sorted(names)).encode()).hexdigest()


def _no_rule_matches() -> bool:
    git_dir, root = _git("rev-parse --absolute-git-dir --show-toplevel").splitlines()
    # git starts hooks at the root. Elsewhere, a relative GIT_INDEX_FILE would name another file.
    if root != os.getcwd():
        return False
    if os.path.exists(os.path.join(git_dir, "MERGE_HEAD")):
        return False
    if _has_open_undo_record(git_dir):
        return False
    with open(os.path.join(git_dir, RULES_FILE), "rb") as stream:
        rules = json.load(stream)
    if rules["format"] != FORMAT or rules["version"] != __version__:
        return False
    if any(fingerprint(path) != known for path, known in rules["sources"].items()):
        return False

    staged = _git(_STAGED_FILES).split("\0")[:-1]
    if not staged and "PRE_COMMIT" in os.environ:  # the full program has advice for that
        return False
    for fragment, pattern, flags in rules["globs"]:
        if any(fragment in path and re.search(pattern, path, flags) for path in staged):
            return False
    return True


def _has_open_undo_record(git_dir: str) -> bool:
    """Whether a run may have left edits that no guard has judged, which the full program names."""
    for _, folders, files in os.walk(os.path.join(git_dir, "ralph-ci", "undo")):
        if "pending.json" in files or "unjudged" in files:
            return True
        if "copies" in folders:
            folders.remove("copies")
    return False


def _git(arguments: str) -> str:
    """Its output. Raises OSError where git fails. Importing `subprocess` would take longer than git does."""
    reader, writer = os.pipe()
    streams = [
        (os.POSIX_SPAWN_DUP2, writer, 1),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    command = ["git", "--no-optional-locks", *arguments.split()]
    with open(reader, "rb") as stream:
        try:
            pid = os.posix_spawnp("git", command, os.environ, file_actions=streams)
        finally:
            os.close(writer)
        output = stream.read()
    _, status = os.waitpid(pid, 0)
    if status:
        raise OSError(f"git {arguments} failed")
    return os.fsdecode(output)
