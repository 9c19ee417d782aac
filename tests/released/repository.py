"""The repository on which the release was run, and the way from its files into `state/` and back."""

import shutil
from pathlib import Path

STORED = Path(__file__).parent / "state"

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

# Stored state names commits, so the first commit must have the same id every time.
_FIXED_DATES = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z"}


def make_first_commit(project):
    project.write(COMMITTED)
    project.shell("git add -A && git commit -q -m First", env=_FIXED_DATES)


def store(project, source, name):
    """Copies the file or folder `source` to `state/NAME`, with placeholders for the project's paths."""
    replacements = [(path, placeholder) for placeholder, path in _paths_of(project).items()]
    _copy(source, STORED / name, replacements)


def restore(project, name, target):
    """Copies `state/NAME` to `target`, with the project's paths for the placeholders."""
    _copy(STORED / name, target, _paths_of(project).items())
    return target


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
