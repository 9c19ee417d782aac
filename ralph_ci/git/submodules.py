"""The files within a submodule, as changes of the repository around it."""

import os
from collections.abc import Callable, Iterable, Iterator

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import REPOSITORY, Content, FileChange, Tree
from ralph_ci.git.disk import content_at
from ralph_ci.git.nested import NestedRepository
from ralph_ci.git.repository import GitError, Repository

MOST_FILES = 500
_DECLARED_PATH = regex(r'(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\n]*[^"\s])')


def with_inner_changes(
    repo: Repository, changes: Iterable[FileChange], base: Tree, is_wanted: Callable[[str], bool], *, on_disk: bool
) -> Iterator[FileChange]:
    """A wanted submodule gives way to its changed files, where its commits are at hand. `on_disk` counts edits too."""
    commits: dict[str, tuple[str, str | None, FileChange | None]] = {}
    wanted = set(filter(is_wanted, _DECLARED_PATH.findall(os.fsdecode(base.read(".gitmodules") or b""))))
    for path in sorted(wanted) if on_disk else ():
        if (state := base.state(path)) and state.mode == REPOSITORY and os.path.lexists(repo.root / path / ".git"):
            commits[path] = state.id, None, None
    for change in changes:
        old, new = (change.old, change.new) if change.path in wanted else (None, None)
        if old and new and old.mode == new.mode == REPOSITORY:
            commits[change.path] = old.id, None if change.path in commits else new.id, change
        else:
            yield change
    for path, (old_commit, new_commit, whole) in commits.items():
        try:
            inner = _inner_changes(repo, path, old_commit, new_commit)
        except GitError:  # it lacks a commit
            inner = None
        yield from filter(None, [whole]) if inner is None else inner


def _inner_changes(repo: Repository, folder: str, old: str, new: str | None) -> list[FileChange] | None:
    """With no `new` commit, up to the files on disk. None where they are too many, or not checked out."""
    if not os.path.lexists(repo.root / folder / ".git"):
        return None
    nested = NestedRepository(repo, repo.root / folder)
    entries = {entry.path: entry for entry in nested.differences(old, new or nested.head())}
    edited = set() if new else set(nested.uncommitted())
    if len(entries.keys() | edited) > MOST_FILES:
        return None
    changes = []
    for name in sorted(entries.keys() | edited):
        after: Content | bytes | None = content_at(repo.root / folder / name) if new is None else nested.read(new, name)
        changes.append(FileChange.of(f"{folder}/{name}", nested.read(old, name), after))
    return [change for change in changes if change.before != change.after]
