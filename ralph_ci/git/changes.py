"""Finding the changed files. What `ignore` names is taken out later, by `visible`, once the config is known."""

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.errors import UsageError
from ralph_ci.core.patterns import Patterns
from ralph_ci.git.repository import Repository, split_paths
from ralph_ci.git.trees import MOST_PATHSPECS, CommitTree
from ralph_ci.git.untracked import UNTRACKED

_EVERY_NAME = ("-z", "--no-renames", "--ignore-submodules=none")
_STATUS = ("status", "--porcelain", "--untracked-files=no", *_EVERY_NAME)
_DIFF = ("diff", "--name-only", "--no-ext-diff", "--no-relative", "--no-color", *_EVERY_NAME)


def work_tree_changes(repo: Repository, since: str | None = None) -> ChangeSet:
    """Whatever differs from the commit `since`, or else from `HEAD`, untracked files included."""
    untracked = repo.start(*UNTRACKED)
    # `git diff SINCE` would cover the commits too, but it rewrites the index whatever GIT_OPTIONAL_LOCKS says.
    status = repo.start(*_STATUS)
    head = repo.head
    paths = []
    if since and head:
        paths += repo.start(*_DIFF, since, head, "--").paths()
    paths += untracked.files()
    paths += _parse_status(status.output())
    return ChangeSet(files=_sorted_files(paths), kind="work tree", base=since or head, head=head)


def changes_since(repo: Repository, ref: str) -> ChangeSet:
    """The work tree's changes, plus all commits since the merge base with `ref`."""
    commit = repo.commit_id(ref)
    if commit is None:
        raise UsageError(f"--base: git knows no commit `{ref}`. Check the name, or fetch it first.")
    merge_base = repo.ask("merge-base", commit, "HEAD")
    if merge_base is None:
        notice = f"`{ref}` and HEAD have no merge base here, so all files are judged. In a shallow clone, fetch more."
        return all_files(repo, notice)
    return work_tree_changes(repo, merge_base)


def staged_changes(repo: Repository, since: str | None = None) -> ChangeSet:
    """What the index changes against the commit `since`, or else against `HEAD`."""
    revisions = [since] if since else []
    staged = repo.start(*_DIFF, "--cached", *revisions, "--")
    head = repo.head
    return ChangeSet(files=_sorted_files(staged.paths()), kind="staged", base=since or head, head=head)


def commit_changes(repo: Repository, base: str, head: str) -> ChangeSet:
    """What differs between two commits that are both present."""
    paths = repo.start(*_DIFF, base, head, "--").paths()
    return ChangeSet(files=_sorted_files(paths), kind="commits", base=base, head=head)


def all_files(repo: Repository, *notices: str) -> ChangeSet:
    """Every tracked file, and the untracked ones that git doesn't ignore."""
    tracked = repo.start("ls-files", "-z")
    untracked = repo.start(*UNTRACKED)
    files = _sorted_files(tracked.paths() + untracked.files())
    return ChangeSet(files=files, kind="all", base=None, head=repo.head, notices=notices)


def named_files(repo: Repository, names: Sequence[str]) -> ChangeSet:
    """The files that `names` stand for: files or folders, as typed in the current folder."""
    known_files = all_files(repo).files
    files: set[str] = set()
    for name in names:
        files.update(_files_named(repo, name, known_files))
    return ChangeSet(files=tuple(sorted(files)), kind="named", base=repo.head, head=repo.head)


def _files_named(repo: Repository, name: str, known_files: Sequence[str]) -> list[str]:
    path = repo.relative(Path(name))
    if path is None:
        raise UsageError(f"--file: {name} is outside the repository {repo.root}.")
    matches = [file for file in known_files if path in ("", file) or file.startswith(f"{path}/")]
    if matches:
        return matches
    # git's listings lack an ignored file, and one whose deletion is staged.
    if (repo.root / path).is_file() or CommitTree(repo, "HEAD").read(path) is not None:
        return [path]
    raise UsageError(f"--file: there is no file {name}. Give its path from the current folder.")


def visible(change: ChangeSet, ignore: Patterns) -> ChangeSet:
    """`change` without the files that `ignore` matches."""
    ignored = set(ignore.select(change.files))
    if not ignored:
        return change
    return change._replace(files=tuple(path for path in change.files if path not in ignored))


def existing(repo: Repository, paths: Sequence[str]) -> list[str]:
    """Those of `paths` that are on disk."""
    root = f"{repo.root}/"
    return [path for path in paths if os.path.lexists(root + path)]


def without_inner_links(repo: Repository, paths: Sequence[str]) -> list[str]:
    """Those of `paths` that are on disk, but for links to a file of the repository, which has a name of its own."""
    root = f"{repo.root}/"
    kept = []
    for path in paths:
        try:
            is_link = stat.S_ISLNK(os.lstat(root + path).st_mode)
        except (OSError, ValueError):
            continue
        if is_link and os.path.isfile(root + path) and os.path.realpath(root + path).startswith(root):
            continue
        kept.append(path)
    return kept


def untracked_folders(repo: Repository) -> set[str]:
    """The topmost folders that hold no tracked file, empty ones included."""
    names = split_paths(repo.git("ls-files", "-z", "--others", "--exclude-standard", "--directory"))
    return {name.removesuffix("/") for name in names if name.endswith("/")}


def uncommitted(repo: Repository, among: Sequence[str] = ()) -> dict[str, bool]:
    """The tracked files that differ from `HEAD`, and for each whether some of that is unstaged.

    With `among`, git may leave out all other files.
    """
    among = among if len(among) <= MOST_PATHSPECS else ()
    return _parse_status(repo.git("--literal-pathspecs", *_STATUS, "--", *among))


def _parse_status(listing: bytes) -> dict[str, bool]:
    """Each path of `git status --porcelain -z`, and whether it has unstaged edits."""
    # A line is "XY PATH", where X tells of the index and Y of the work tree.
    return {line[3:]: line[1] != " " for line in split_paths(listing)}


def _sorted_files(paths: Iterable[str]) -> tuple[str, ...]:
    # git's listings come sorted, so this is quicker than sorting a set.
    return tuple(dict.fromkeys(sorted(paths)))
