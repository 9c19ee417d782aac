"""Ends a commit hook that neither a rule nor the audit can concern, before the rest of ralph-ci is imported.

It goes by the rules that the full program left in git's directory when it last had nothing to run
(`app/idle_rules.py`), and hands over on any doubt. Standard library only.
"""

import hashlib
import io
import json
import os
import re

from ralph_ci import __version__

TYPE_CHECKING = False  # importing `typing` would be a tenth of this hook's time
if TYPE_CHECKING:
    from typing import Any

FORMAT = 2
RULES_FILE = "ralph-ci-rules.json"

HOOK_COMMANDS = (
    ["run", "--hook", "pre-commit"],
    ["run", "--hook", "pre-commit", "--no-agents"],
    ["run", "--staged"],
)
# Inside a loop, under `pre-commit run --from-ref` and in CI, the staged files may not be what counts.
_DOUBTFUL_VARIABLES = ("RALPH_LOOP_DEPTH", "PRE_COMMIT_FROM_REF", "CI", "GITHUB_ACTIONS", "GITLAB_CI")
_STAGED_FILES = "diff --cached -z --raw --no-abbrev --no-renames --no-ext-diff --no-relative --ignore-submodules=none"
_MOST_FILES_READ = 200
"""Their ids fit into any pipe, so that they can be written before git starts."""
_MOST_BYTES_READ = 4 * 2**20
_DOUBTS = (OSError, ValueError, LookupError, TypeError, AttributeError, re.error)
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
        if not _is_idle():
            return False
        os.write(1, _NOTHING_TO_RUN)
    except _DOUBTS:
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


def current_rules(git_dir: str, root: str) -> "dict[str, Any] | None":
    """The stored rules, if all that they were made from is unchanged."""
    try:
        with open(os.path.join(git_dir, RULES_FILE), "rb") as stream:
            rules: dict[str, Any] = json.load(stream)
        if rules["format"] != FORMAT or rules["version"] != __version__:
            return None
        if any(fingerprint(os.path.join(root, path)) != known for path, known in rules["sources"].items()):
            return None
        audit = rules["audit"]
        if audit and committed(root, "HEAD", audit["rests_on"]) != audit["committed"]:
            return None
    except _DOUBTS:
        return None
    return rules


def committed(root: str, commit: str, paths: list[str]) -> str:
    """Changes with what `commit` holds at `paths`."""
    return os.fsdecode(_git("-C", root, "--literal-pathspecs", "ls-tree", "-z", commit, "--", *paths))


def _is_idle() -> bool:
    git_dir, root = os.fsdecode(_git("rev-parse", "--absolute-git-dir", "--show-toplevel")).splitlines()
    # git starts hooks at the root. Elsewhere, a relative GIT_INDEX_FILE would name another file.
    if root != os.getcwd():
        return False
    if os.path.exists(os.path.join(git_dir, "MERGE_HEAD")) or _has_open_undo_record(git_dir):
        return False
    rules = current_rules(git_dir, root)
    if rules is None:
        return False

    # Each entry is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", and then its path.
    fields = os.fsdecode(_git(*_STAGED_FILES.split())).split("\0")[:-1]
    entries, staged = fields[::2], fields[1::2]
    if not staged and "PRE_COMMIT" in os.environ:  # the full program has advice for that
        return False
    spellings = {*staged, *map(str.lower, staged)}  # the guards know some names in any letter case
    for fragment, pattern, flags in rules["globs"]:
        if any(fragment in path and re.search(pattern, path, flags) for path in spellings):
            return False
    if not rules["audit"]:
        return True
    blobs = [entry.split()[3] for entry in entries if not entry.endswith("D")]
    return len(blobs) <= _MOST_FILES_READ and not any(
        _may_hold_a_suppression(content, **rules["audit"]["suppressions"]) for content in _read_blobs(blobs)
    )


def _read_blobs(ids: list[str]) -> list[bytes]:
    """Raises ValueError for an id that git doesn't have, as of a submodule or a conflict."""
    answers = io.BytesIO(_git("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in ids).encode()))
    contents = []
    for _ in ids:
        _id, _kind, size = answers.readline().split()
        contents.append(answers.read(int(size) + 1)[:-1])
    return contents


def _may_hold_a_suppression(content: bytes, words: list[str], pattern: str, flags: int, binary_probe: int) -> bool:
    """Raises ValueError for text whose encoding is in doubt."""
    encoding = json.detect_encoding(content)
    if encoding == "utf-8" and b"\0" in content[:binary_probe]:
        return False
    text = content.decode(encoding)
    lowered = text.lower()
    present = [word for word in words if word in lowered]
    lines = [line for line in text.split("\n") if any(word in line.lower() for word in present)] if present else []
    return any(re.search(pattern, line, flags) for line in lines)


def _has_open_undo_record(git_dir: str) -> bool:
    """Whether a run may have left edits that no guard has judged, which the full program names."""
    for _, folders, files in os.walk(os.path.join(git_dir, "ralph-ci", "undo")):
        if "pending.json" in files or "unjudged" in files:
            return True
        if "copies" in folders:
            folders.remove("copies")
    return False


def _git(*arguments: str, stdin: bytes = b"") -> bytes:
    """Raises OSError where git fails or says too much. Importing `subprocess` would take longer than git does."""
    questions, asker = os.pipe()
    os.set_blocking(asker, False)  # an unusually small pipe then fails, where it would hang
    with open(asker, "wb") as asking:
        asking.write(stdin)
    reader, writer = os.pipe()
    streams = [
        (os.POSIX_SPAWN_DUP2, questions, 0),
        (os.POSIX_SPAWN_DUP2, writer, 1),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    with open(reader, "rb") as stream:
        try:
            pid = os.posix_spawnp("git", ["git", "--no-optional-locks", *arguments], os.environ, file_actions=streams)
        finally:
            os.close(questions)
            os.close(writer)
        output = stream.read(_MOST_BYTES_READ + 1)
    _, status = os.waitpid(pid, 0)
    if status or len(output) > _MOST_BYTES_READ:
        raise OSError(f"git {' '.join(arguments)} failed")
    return output
