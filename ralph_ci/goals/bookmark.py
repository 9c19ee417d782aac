"""The bookmark: which run and which commit of a goal this work tree holds. It is never shared."""

import json
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import typed
from ralph_ci.goals.journal import Journal
from ralph_ci.system.files import write_whole

FORMAT = 1
_NAME = "bookmark.json"


class Bookmark(NamedTuple):
    open_run: str = ""
    """A run that is under way or was cut short, so that its last edits may not have met the guards."""
    branch: str = ""
    commit: str = ""
    """The work for `branch` that the work tree holds."""
    unpushed: bool = False
    """Whether `commit` has yet to reach the remote."""


def read_bookmark(journal: Journal) -> Bookmark:
    """Reads the bookmark beside `journal`. Gives an empty one if there is none."""
    journal.bring_back()
    file = journal.folder / _NAME
    try:
        fields = json.loads(file.read_bytes())
        if fields["format"] != FORMAT:
            raise RalphError(f"{file} can't be read: a newer ralph-ci wrote it. Upgrade ralph-ci.")
        bookmark: Bookmark = typed(fields, Bookmark, _NAME)
    except FileNotFoundError:
        return Bookmark()
    except (ValueError, KeyError, TypeError):
        raise RalphError(
            f"{file} can't be read: it is damaged. "
            "Review the uncommitted changes, which will count as yours, and delete it."
        ) from None
    return bookmark


def mark_run(journal: Journal, run_id: str) -> None:
    """Notes the run that is under way. An empty `run_id` says that all edits have met the guards."""
    _amend(journal, open_run=run_id)


def mark_work(journal: Journal, branch: str, commit: str, *, unpushed: bool) -> None:
    """Notes the commit for `branch` that the work tree now holds."""
    _amend(journal, branch=branch, commit=commit, unpushed=unpushed)


def _amend(journal: Journal, **changes: object) -> None:
    with journal.locked():
        fields = {"format": FORMAT, **read_bookmark(journal)._asdict(), **changes}
        write_whole(journal.folder / _NAME, json.dumps(fields).encode())
        journal.keep_spare(journal.folder / _NAME)
