"""Where a conversation works: in one repository, and in any of its worktrees."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.config import CONFIG_NAMES
from ralph_ci.core.errors import UsageError
from ralph_ci.git.repository import Repository
from ralph_ci.git.worktrees import first_commit_of, name_of, other_worktrees
from ralph_ci.stop_hook.conversation import ConversationStore, has_config
from ralph_ci.stop_hook.payload import Payload
from ralph_ci.worktree.marks import Mark, take_mark


def find_worktree(payload: Payload) -> Repository | None:
    """An agent's folder follows its `cd`, also into a stranger's repository, whose config must not count.

    Raises UsageError where git refuses a project that has a config.
    """
    folders = [Path(folder) for folder in payload.folders or [os.getcwd()]]
    project = os.environ.get("CLAUDE_PROJECT_DIR", "")
    # With several roots, Cursor's may be another than the one whose hook this is.
    if os.path.isdir(project) and payload.sender != "cursor":
        return _within_project(Path(project), folders[0])

    nearest = [repo for folder in folders if (repo := _open(folder))]
    for repo in _with_those_around(nearest):
        if ConversationStore(repo, payload.conversation).exists:
            return repo
    # An agent that starts its hooks in the project may still report a folder far outside it.
    with suppress(UsageError):
        if Path.cwd() not in folders and ConversationStore(home := Repository(Path.cwd()), payload.conversation).exists:
            return home
    return next(filter(has_config, nearest), nearest[0] if nearest else None)


def _within_project(project: Path, folder: Path) -> Repository | None:
    home = _open(project)
    if home is None or folder == project:
        return home
    with suppress(UsageError):
        for repo in _with_those_around([Repository(folder)]):
            if repo.common_dir == home.common_dir:
                return repo
    return home


def _open(folder: Path) -> Repository | None:
    try:
        return Repository(folder)
    except UsageError:
        if any(os.path.isfile(above / name) for above in (folder, *folder.parents) for name in CONFIG_NAMES):
            raise
        return None


def _with_those_around(repos: list[Repository]) -> Iterator[Repository]:
    yield from repos
    for repo in repos:
        for folder in repo.root.parents:
            if os.path.lexists(folder / ".git"):
                with suppress(UsageError):
                    yield Repository(folder)


def open_worktrees(repo: Repository, names: Mapping[str, object]) -> dict[str, Repository]:
    """Those of the named worktrees of `repo`'s repository that are still there."""
    own_name = name_of(repo)
    others = other_worktrees(repo) if names.keys() - {own_name} else {}
    found = {}
    for name in names:
        if name == own_name:
            found[name] = repo
        elif name in others and os.path.lexists(others[name].root / ".git"):
            other = Repository(others[name].root)
            if other.common_dir == repo.common_dir:
                found[name] = other
    return found


def with_entered(marks: Mapping[str, Mark], repo: Repository, payload: Payload, copies: Path) -> dict[str, Mark]:
    """The turn's `marks`, and one for each further worktree in which this event shows the agent or a subagent."""
    first = next(iter(marks.values()), None)
    named = [name_of(repo), *map(os.path.realpath, filter(os.path.isdir, payload.subagents_folders))]
    entered = open_worktrees(repo, dict.fromkeys(name for name in named if name not in marks))
    return {**marks, **{name: _mark_in_hindsight(other, first, copies) for name, other in entered.items()}}


def _mark_in_hindsight(repo: Repository, first: Mark | None, copies: Path) -> Mark:
    """How the worktree looked when the turn began with the mark `first`, in another one."""
    if first is None or not first.taken_ns:
        return Mark(repo.head, {})
    if name_of(repo) not in first.other_heads:
        made_from = first_commit_of(repo) or (first.head and repo.ask("merge-base", first.head, "HEAD"))
        return first._replace(head=made_from or repo.head, files={})
    uncommitted = take_mark(repo, copies).files
    older = {path: state for path, state in uncommitted.items() if _changed_ns(repo.root / path) < first.taken_ns}
    return first._replace(head=first.other_heads[name_of(repo)], files=older)


def _changed_ns(path: Path) -> int:
    """For a file that is gone, the time of the folder that lost it."""
    return os.lstat(next(filter(os.path.lexists, (path, *path.parents)))).st_ctime_ns
