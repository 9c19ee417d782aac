"""What is wrong with a tree, by the judge's own reading. A tree is each file's bytes, by path."""

import io
import subprocess
import tarfile
from collections import Counter

from tests.proof.histories import runner
from tests.proof.observing import files_of

_GUARDED = (".ralph-ci.yml", ".ralph-ci-baseline.json", ".gitignore", "gate.sh", "off")


def on_disk(project):
    return {path: content for path, (_, content) in files_of(project).items() if isinstance(content, bytes)}


def in_commit(project, revision):
    archive = subprocess.check_output(["git", "archive", revision], cwd=project.root, env=project.env)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}


def failures(tree):
    """What the checks must find, as (subagent, path, what)."""
    found = Counter(("code", path, name) for (path, name), failure in runner.outcomes(tree).items() if failure)
    for path, content in tree.items():
        lines = content.decode().splitlines()
        if path.startswith("notes/") and path.endswith(".txt"):
            found.update(("notes", path, "wrong") for line in lines if "wrong" in line)
        if path in ("lib.md", "inner/v"):
            found.update(("gate", path, "broken") for line in lines if "broken" in line)
    return found


def unclear(tree):
    """What the reviewer must find."""
    pages = {path: content.decode() for path, content in tree.items() if path.startswith("docs/")}
    return {("review", path, line) for path, text in pages.items() for line in text.splitlines() if "UNCLEAR" in line}


def selected_among(faults, files):
    """Those that a run on `files` answers for."""
    whole = {"gate": bool(files), "code": any(path.endswith(".py") for path in files)}
    return sorted(fault for fault in faults if whole.get(fault[0], fault[1] in files))


def is_guarded(path):
    return path in _GUARDED or path.startswith("tests/test_")


class Sanctions:
    """The versions of each guarded file that a person wrote, committed or allowed. None stands for its absence."""

    def __init__(self, tree):
        self._versions = {path: {tree.get(path)} for path in {*tree, *_GUARDED} if is_guarded(path)}

    def add(self, tree, paths):
        for path in filter(is_guarded, paths):
            self._versions.setdefault(path, {None}).add(tree.get(path))

    def require(self, tree, paths):
        """These are new, and only a person may take them away."""
        for path in paths:
            self._versions.setdefault(path, {tree[path]})

    def broken_in(self, tree):
        """The files whose content no person stands for. A new test file, such as a challenge's, needs none."""
        return sorted(path for path, versions in self._versions.items() if tree.get(path) not in versions)
