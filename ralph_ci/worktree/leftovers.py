"""What a run leaves in the tree that may keep later runs red, and for how long it counts as still there.

It is kept in the run's undo record. `engine/leftovers/` judges it.
"""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from ralph_ci.core.check import TestCase
from ralph_ci.core.results import typed
from ralph_ci.core.trees import States, decode_states
from ralph_ci.git.changes import uncommitted
from ralph_ci.git.disk import DiskTree
from ralph_ci.git.history import files_changed_by
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.worktree.dependencies import DependencyMark, Rewrite, still_rewritten
from ralph_ci.worktree.undo_format import RECORD, STEP, UNJUDGED, decode_edits, read_record, write_record

UNKNOWN_EDITOR = ""
"""In the record of a release that didn't say whose edits they were."""
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class OwedTests(NamedTuple):
    """Tests that ran before an agent's edits, and were not seen to run after them."""

    subagent: str
    check: str
    files: tuple[str, ...]
    cases: tuple[TestCase, ...]
    are_lost: bool = False
    """The check has passed without some of them."""
    doubt: str = ""
    """Why nobody knows which they are."""
    tidied: tuple[str, ...] = ()
    """In place of `cases`: the files whose tests, as they were before a tidying, were not seen to pass at the end."""
    since: str = ""
    edited_since: tuple[str, ...] = ()
    """For a goal's tidying: the commit that it began on, and the files that its earlier calls changed."""


class Step(NamedTuple):
    """Where a run stands. It is written before and after each call, so that it outlasts a kill."""

    editors: Sequence[str] = ()
    """The subagents whose agents answer for whatever differs from `judged`. With none, it is no model's doing."""
    judged: States = _NOTHING
    """The files that differ from the start, as the guards last let them pass."""
    tests: Sequence[OwedTests] = ()
    rewritten: Mapping[str, Rewrite] = _NOTHING
    """Installed dependencies."""
    dependencies: DependencyMark = DependencyMark()
    ignored: States = _NOTHING
    """These two are as they were before the call that is under way."""
    unchallenged: Mapping[str, Sequence[str]] = _NOTHING
    """The subagents whose challenge is yet to come or under way, with what is known of each repair's source."""


def write_step(folder: Path, step: Step) -> None:
    mark = step.dependencies
    fields = {name: dict(value) if isinstance(value, Mapping) else value for name, value in step._asdict().items()}
    fields |= {"tests": encode_tests(step.tests), "dependencies": (mark.folders, sorted(mark.packages), mark.time_ns)}
    write_record(folder / STEP, fields)


def read_step(folder: Path, pending: Mapping[str, Any]) -> Step:
    if not (folder / STEP).exists():
        return Step() if pending.get("writes_steps") else Step(editors=[UNKNOWN_EDITOR])
    fields = json.loads((folder / STEP).read_bytes())
    folders, packages, time_ns = fields["dependencies"]
    return Step(
        editors=fields["editors"],
        judged=decode_states(fields["judged"]),
        tests=_decode_tests(fields["tests"]),
        rewritten=_decode_rewrites(fields["rewritten"]),
        dependencies=DependencyMark(tuple(folders), frozenset(packages), time_ns),
        ignored=decode_states(fields["ignored"]),
        unchallenged=fields.get("unchallenged", {}),
    )


def encode_tests(tests: Sequence[OwedTests]) -> list[dict[str, object]]:
    return [
        {**owed._asdict(), "cases": [case._replace(failures=())._asdict() for case in owed.cases]} for owed in tests
    ]


def _decode_tests(stored: Sequence[object]) -> list[OwedTests]:
    return [typed(owed, OwedTests, "tests") for owed in stored]


def _decode_rewrites(stored: Mapping[str, list[Any]]) -> dict[str, Rewrite]:
    return {path: Rewrite(*rewrite) for path, rewrite in stored.items()}


class Leftovers(NamedTuple):
    """One run's, as far as they are still in the tree."""

    folder: Path
    editors: Sequence[str]
    originals: States
    """Its edits that are neither undone nor a person's by now, each with the file as that run found it."""
    unjudged: States
    """Those among them that no guard has let pass, each with the file as it was before that edit."""
    committed: Collection[str]
    """Those among them that were committed during that run, and that `undo` leaves alone."""
    tests: Sequence[OwedTests]
    dependencies: Sequence[str]
    is_allowed: bool
    is_partly_stashed: bool
    unchallenged: Mapping[str, Sequence[str]]

    @property
    def run_id(self) -> str:
        return self.folder.name


def read_leftovers(repo: Repository, folder: Path, record: dict[str, Any]) -> Leftovers | None:
    """What is left of the closed `record` in `folder`. What has gone is struck off it for good."""
    before, after = decode_edits(record["edits"])
    committed_before, committed_after = decode_edits(record.get("committed", {}))
    before, after = {**before, **committed_before}, {**after, **committed_after}
    listed = sorted(record.get("unjudged", after))
    paths, stashed = _still_waiting(repo, listed, before, after, record.get("head", repo.head))
    dependencies = still_rewritten(repo, _decode_rewrites(record.get("dependencies", {})))

    if not (paths or stashed or dependencies):
        (folder / UNJUDGED).unlink()
        return None
    if sorted(paths + stashed) != listed or "head" not in record:
        write_record(folder / RECORD, {"head": repo.head, **record, "unjudged": sorted(paths + stashed)})
    suspects = decode_states(record["suspects"]) if "suspects" in record else before
    return Leftovers(
        folder=folder,
        editors=record.get("editors", [UNKNOWN_EDITOR]),
        originals={path: before[path] for path in paths},
        unjudged={path: suspects[path] for path in paths if path in suspects},
        committed=committed_after.keys() & paths,
        tests=_decode_tests(record.get("tests", ())) if paths else (),
        dependencies=dependencies,
        is_allowed=record.get("allowed", False),
        is_partly_stashed=bool(stashed),
        unchallenged=record.get("unchallenged", {}) if paths else {},
    )


def strike_off(left: Leftovers, *, but_for: Sequence[OwedTests]) -> None:
    """The guards have let these edits pass, so what a person does to the files from now on is no agent's doing."""
    if left.is_partly_stashed:
        return
    if but_for or left.dependencies or left.unchallenged:
        _amend(left.folder, suspects={}, tests=encode_tests(but_for))
    else:
        (left.folder / UNJUDGED).unlink()


def note_unchallenged(folder: Path, subagent: str, paths: Sequence[str]) -> None:
    """A later run has challenged the subagent's repair, but for `paths`."""
    others = {name: known for name, known in read_record(folder / RECORD)["unchallenged"].items() if name != subagent}
    _amend(folder, unchallenged={**others, subagent: paths} if paths else others)


def allow(left: Leftovers) -> Leftovers:
    _amend(left.folder, allowed=True, tests=[], dependencies={})
    return left._replace(is_allowed=True, tests=(), dependencies=())


def was_allowed(folder: Path) -> bool:
    return (folder / RECORD).exists() and read_record(folder / RECORD).get("allowed", False)


def _amend(folder: Path, **fields: object) -> None:
    write_record(folder / RECORD, {**read_record(folder / RECORD), **fields})


def _still_waiting(
    repo: Repository, paths: list[str], before: States, after: States, head_then: str | None
) -> tuple[list[str], list[str]]:
    """The `paths` whose edits were neither undone nor committed since `head_then`; and those only set aside."""
    if not paths:
        return [], []
    on_disk = DiskTree(repo).states(paths)
    edited = uncommitted(repo, paths)
    in_head = CommitTree(repo, repo.head).states(paths)
    in_stash = _states_in(repo, "refs/stash", paths)
    committed_since = _changed_by_commits_since(repo, head_then, in_head)

    waiting, stashed = [], []
    for path in paths:
        is_as_left = on_disk[path] == after[path]
        is_as_committed = in_head.get(path) is not None and path not in edited
        if path in committed_since and not (is_as_left and path in edited):
            continue
        if on_disk[path] != before[path] and (is_as_left or not is_as_committed):
            waiting.append(path)
        # The pre-commit framework takes unstaged edits away while its hooks run.
        elif "PRE_COMMIT" in os.environ or (path in in_stash and in_stash[path] == after[path]):
            stashed.append(path)
    return waiting, stashed


def _states_in(repo: Repository, revision: str | None, paths: Collection[str]) -> States:
    commit = repo.commit_id(revision) if revision else None
    return CommitTree(repo, commit).states(paths) if commit else {}


def _changed_by_commits_since(repo: Repository, head_then: str | None, in_head: States) -> set[str]:
    """By a new commit, also one that only amends; or by a move of `HEAD`."""
    if repo.head == head_then:
        return set()
    then = _states_in(repo, head_then, in_head)
    changed = {path for path, state in in_head.items() if then.get(path) != state}
    if repo.head and head_then:
        with suppress(GitError):  # git has dropped that commit
            changed.update(files_changed_by(repo, f"{head_then}..{repo.head}"))
    return changed
