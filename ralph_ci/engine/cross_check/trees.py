"""The four trees of a cross-check, each as the files by which it differs from the work tree."""

import posixpath
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.regex import regex
from ralph_ci.core.text import decode_saved
from ralph_ci.core.trees import Contents, FileChange, States
from ralph_ci.git import changes
from ralph_ci.git.difference import Head, Uncommitted
from ralph_ci.git.index import Index, read_suspects
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.guards.naming import has_test_name, is_code
from ralph_ci.guards.sides import Side
from ralph_ci.languages import language_of
from ralph_ci.worktree.views.layer import contents_of

_WORD = regex(r"\w+")


class Sides(NamedTuple):
    """A change, divided."""

    by_path: Mapping[str, Side]
    added: Collection[str]
    deleted: Collection[str]
    new_words: Collection[str]
    """Those that the source holds more often than it did."""

    @staticmethod
    def of(edits: Sequence[FileChange], by_path: Mapping[str, Side]) -> "Sides":
        added = {edit.path for edit in edits if not edit.old_tree.exists(edit.path)}
        deleted = {edit.path for edit in edits if not edit.new_tree.exists(edit.path)}
        new_words: set[str] = set()
        for edit in edits:
            if by_path[edit.path] == "source" and is_code(edit.path):
                old, new = (Counter(_WORD.findall(decode_saved(text or b""))) for text in (edit.before, edit.after))
                new_words.update(new - old, _WORD.findall(edit.path) if edit.path in added else ())
        return Sides(by_path, added, deleted, new_words)

    def paths(self, *sides: Side) -> list[str]:
        return [path for path, side in self.by_path.items() if side in sides]

    def has_both(self, ignore: Patterns) -> bool:
        sides = {side for path, side in self.by_path.items() if not ignore.matches(path)}
        return "both" in sides or {"source", "tests"} <= sides

    def test_files(self, workdir: str) -> list[str]:
        """For `{tests}`. None where a helper or a setting changed, on which any test may rest."""
        paths = self.paths("tests")
        if not all(map(has_test_name, paths)) or len(set(map(language_of, paths))) > 1:
            return []
        return [path for path in paths if path.startswith(posixpath.join(workdir, ""))]


class Trees:
    """Each raises NoView. A file that holds both source and tests stays as the head has it."""

    def __init__(self, repo: Repository, base: str, head: Head, sides: Sides, unfixed: Contents) -> None:
        """`unfixed` is what the files held that the run has edited."""
        self._repo = repo
        self._base = base
        self._head = head
        self._sides = sides
        self._unfixed = unfixed

    @cached_property
    def head(self) -> Contents:
        return {**self._unfixed, **contents_of(self._repo, self._head_where_the_disk_differs())}

    @property
    def base(self) -> Contents:
        return self._with_old("source", "neither", "tests")

    @property
    def old_tests(self) -> Contents:
        return self._with_old("tests")

    @property
    def old_source(self) -> Contents:
        return self._with_old("source", "neither")

    def _with_old(self, *sides: Side) -> Contents:
        old = set(self._sides.paths(*sides))
        return {
            **{path: content for path, content in self.head.items() if path not in old},
            **{path: content for path, content in self._of_the_base.items() if path in old},
        }

    @cached_property
    def _of_the_base(self) -> Contents:
        paths = self._sides.paths("source", "neither", "tests")
        return contents_of(self._repo, CommitTree(self._repo, self._base).states(paths))

    def _head_where_the_disk_differs(self) -> States:
        """Untracked files stay, since a job's installs and builds are among them."""
        repo = self._repo
        if self._head is Uncommitted.WORK_TREE:
            return {}
        if self._head is Uncommitted.INDEX:
            gone = dict.fromkeys(self._sides.deleted)
            return _without_submodules({**gone, **read_suspects(Index(repo).start_suspects())})
        paths = set(changes.uncommitted(repo))
        if repo.head and repo.head != self._head:
            paths.update(changes.commit_changes(repo, self._head, repo.head).files)
        return _without_submodules(CommitTree(repo, self._head).states(sorted(paths)))


def _without_submodules(states: States) -> States:
    """One that a build has left dirty is the same in all four trees."""
    return {path: state for path, state in states.items() if not (state and state.opaque)}
