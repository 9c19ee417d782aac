"""The repository on which the releases were run, and the way from its files into `state/` and back."""

import shutil
from pathlib import Path

FROM_0_1_0 = Path(__file__).parent / "state/0.1.0"
FROM_0_2_0 = Path(__file__).parent / "state/0.2.0"

CONFIG = """\
agent:
  command: '"$OUTSIDE/scripted-agent"'
rules:
  - paths: "*.txt"
    run: notes
subagents:
  notes:
    prompt: Mend the notes.
    call: on_failure
    write: "*.txt"
    verify:
      - name: spelling
        run: "! grep -Hn wrong {files}"
"""
COMMITTED = {
    ".ralph-ci.yml": CONFIG,
    "note.txt": "first\n",
    "old.txt": "wrong since long ago\n",
    "policy.md": "Keep this.\n",
}
OWN_EDIT = "wrong, café\r\n"
"""The user's uncommitted `note.txt`, which exists nowhere else once an agent has overwritten it."""

GOAL = ("start", "Write the guide", "--criteria", "It has a start;It has an end", "--check", "test -s work.txt")
BRANCH = ("--branch", "ralph/guide")

MEND_ALL = "sed -i s/wrong/right/ *.txt; answer 0 1"
NIGHT = ("run", "--all", "--trigger", "nightly", "--branch", "fixes")

# It mends each "wrong", and leaves each "Unclear" open.
REVIEW = r"""
sed -i s/wrong/right/ old.txt
open=0
for place in $(grep -Hn Unclear *.txt | cut -d: -f1,2); do
  open=$((open + 1)); echo "RALPH_LOOP_FINDING=$place: nobody can follow this"
done
echo RALPH_LOOP_TOKENS=100; echo RALPH_LOOP_COST=0.25; answer $open 0
"""
UNDER_REVIEW = {
    ".ralph-ci.yml": CONFIG.replace("    call: on_failure\n", ""),
    "note.txt": "first\nUnclear, but agreed.\nlast\n",
    "other.txt": "Unclear, and still open.\n",
}
DRAFT = {"draft.txt": "wrong, and the person's own\n"}
"""Untracked when the conversation began, so the mark holds a copy of it."""

# Stored state names commits, so the first commit must have the same id every time.
_FIXED_DATES = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z"}


def make_first_commit(project):
    project.write(COMMITTED)
    project.shell("git add -A && git commit -q -m First", env=_FIXED_DATES)


def store(project, source, stored):
    """Copies the file or folder `source` to `stored`, with placeholders for the project's paths."""
    replacements = [(path, placeholder) for placeholder, path in _paths_of(project).items()]
    _copy(source, stored, replacements)


def restore(project, stored, target):
    """Copies `stored` to `target`, with the project's paths for the placeholders."""
    _copy(stored, target, _paths_of(project).items())
    return target


def assert_holds(actual, released, where="the value"):
    """Every field that the release gave is there with its value. Later releases may add others."""
    if isinstance(released, dict):
        for name, value in released.items():
            assert name in actual, f"{where} has lost `{name}`"
            assert_holds(actual[name], value, name)
    elif isinstance(released, list):
        assert len(actual) == len(released), where
        for actual_item, released_item in zip(actual, released, strict=True):
            assert_holds(actual_item, released_item, where)
    else:
        assert actual == released, where


def _paths_of(project):
    return {b"@ROOT@": bytes(project.root), b"@OUTSIDE@": bytes(project.outside)}


def _copy(source, target, replacements):
    if source.is_dir():
        for child in source.iterdir():
            _copy(child, target / child.name, replacements)
        return
    content = source.read_bytes()
    for old, new in replacements:
        content = content.replace(old, new)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)
    shutil.copymode(source, target)
