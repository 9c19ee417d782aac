"""Change sets. `ignore` and litter are taken out later, by `visible`, once the config is known."""

import os
from collections.abc import Sequence
from pathlib import Path

from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.errors import UsageError
from ralph_ci.core.patterns import Patterns
from ralph_ci.workspace.git import Pending, Repository, split_paths

LITTER = (
    "__pycache__/",
    "*.py[co]",
    "*.egg-info/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".tox/",
    ".nox/",
    ".venv/",
    ".coverage",
    ".coverage.*",
    "node_modules/",
    ".eslintcache",
    ".phpunit.cache/",
    ".phpunit.result.cache",
    ".php-cs-fixer.cache",
    ".aider.tags.cache*/",
    ".aider.*history*",
    ".DS_Store",
    ".*.sw[a-p]",
    ".ralph-ci-draft-*",
    "/.ralph-ci/",
)
"""Untracked files that are never a change."""

UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={pattern}" for pattern in LITTER))
_NAMES = ("-z", "--name-only", "--no-renames", "--no-ext-diff", "--no-relative", "--no-color")
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=none")
_DIFF = ("diff", *_NAMES, "--ignore-submodules=none")


def _sorted_names(*listings: Pending) -> tuple[str, ...]:
    # A nested repository is listed with a slash at its end.
    names = split_paths(b"".join(listing() for listing in listings).replace(b"/\0", b"\0"))
    return tuple(dict.fromkeys(sorted(names)))


def work_tree_changes(repo: Repository, since: str | None = None) -> ChangeSet:
    """Whatever differs from the commit `since`, or else from `HEAD`, untracked files included."""
    # `git diff` would do for both, but it rewrites the index whatever GIT_OPTIONAL_LOCKS says.
    status = repo.start(*_STATUS)
    listings = [repo.start(*UNTRACKED), lambda: b"".join(line[3:] + b"\0" for line in status().split(b"\0")[:-1])]
    if since and repo.head:
        listings.append(repo.start(*_DIFF, since, repo.head, "--"))
    return ChangeSet(_sorted_names(*listings), "work tree", since or repo.head, repo.head)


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
    listing = repo.start(*_DIFF, "--cached", *([since] if since else []), "--")
    head = repo.head
    return ChangeSet(_sorted_names(listing), "staged", since or head, head)


def commit_changes(repo: Repository, base: str, head: str) -> ChangeSet:
    """What differs between two commits that are both present."""
    return ChangeSet(_sorted_names(repo.start(*_DIFF, base, head, "--")), "commits", base, head)


def all_files(repo: Repository, *notices: str) -> ChangeSet:
    listings = repo.start("ls-files", "-z"), repo.start(*UNTRACKED)
    return ChangeSet(_sorted_names(*listings), "all", None, repo.head, notices)


def named_files(repo: Repository, names: Sequence[str]) -> ChangeSet:
    """`names` are files or folders, as typed in the current folder."""
    everything = all_files(repo).files
    files: set[str] = set()
    for name in names:
        path = repo.relative(Path(name))
        if path is None:
            raise UsageError(f"--file: {name} is outside the repository {repo.root}.")
        found = [known for known in everything if not path or known == path or known.startswith(path + "/")]
        if not found and not (repo.root / path).is_file() and repo.read_at("HEAD", path) is None:
            raise UsageError(f"--file: there is no file {name}. Give its path from the current folder.")
        files.update(found or [path])
    return ChangeSet(tuple(sorted(files)), "named", repo.head, repo.head)


def visible(change: ChangeSet, ignore: Patterns) -> ChangeSet:
    ignored = set(ignore.select(change.files))
    if ignored:
        return change._replace(files=tuple(path for path in change.files if path not in ignored))
    return change


def existing(repo: Repository, paths: Sequence[str]) -> list[str]:
    root = f"{repo.root}/"
    return [path for path in paths if os.path.lexists(root + path)]


def untracked_folders(repo: Repository) -> set[str]:
    listing = split_paths(repo.git("ls-files", "-z", "--others", "--exclude-standard", "--directory"))
    return {name[:-1] for name in listing if name.endswith("/")}


def uncommitted(repo: Repository, among: Sequence[str] = ()) -> dict[str, bool]:
    """The tracked files that differ from `HEAD`, and for each whether some of that is unstaged.

    With `among`, git looks at those files only.
    """
    lines = split_paths(repo.git("--literal-pathspecs", *_STATUS, "--", *among))
    return {line[3:]: line[1] != " " for line in lines}
