"""Edits that no guard has judged: which of them are still waiting in the work tree."""

from ralph_ci.git.changes import uncommitted
from ralph_ci.git.file_states import DiskTree, Edits
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import ids_at

_MOST_PATHSPECS = 200


def still_unjudged(repo: Repository, edits: Edits, head_then: str | None) -> list[str]:
    """The paths of `edits`, made on the commit `head_then`, that have been neither undone nor committed since."""
    paths = sorted(edits)
    on_disk = DiskTree(repo).read_all(dict.fromkeys(paths))
    edited = uncommitted(repo, paths) if len(paths) <= _MOST_PATHSPECS else uncommitted(repo)
    ids_now = _committed_ids(repo, repo.head, paths)
    ids_then = _committed_ids(repo, head_then, paths)

    waiting = []
    for path in paths:
        is_undone = on_disk[path] == edits[path].before
        is_as_committed = path in ids_now and path not in edited
        is_waiting_as_it_was = path in edited and on_disk[path] == edits[path].after
        has_had_a_commit = ids_now.get(path) != ids_then.get(path)
        if is_undone or is_as_committed:
            continue
        if is_waiting_as_it_was or not has_had_a_commit:
            waiting.append(path)
    return waiting


def _committed_ids(repo: Repository, commit: str | None, paths: list[str]) -> dict[str, str]:
    if commit is None or repo.commit_id(commit) is None:
        return {}
    return ids_at(repo, commit, paths)
