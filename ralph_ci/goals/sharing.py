"""The journal beside a goal's branch, which every machine shares.

Events are recorded here first. To share them is to play them again on the remote's state, and to push the result
together with the work, without force. So of two runners that play the same round, the state machine refuses the later.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import takewhile
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.goals import model
from ralph_ci.goals.branch_work import BranchWork, Offer
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import Forbidden, apply
from ralph_ci.goals.model import Event, Goal
from ralph_ci.goals.records import JournalRecord, Reader, encode, new_record
from ralph_ci.workspace.goal_refs import commit_journal, journal_ref, read_journal
from ralph_ci.workspace.remote import Moved, Remote

_ATTEMPTS = 8


class Shared(NamedTuple):
    goal: Goal | None
    overtaken: bool = False
    """Another runner has played the round that was played here. Its work counts, and ours doesn't."""
    offer: Offer = Offer({})


class _Fetched(NamedTuple):
    commit: str | None = None
    content: bytes = b""
    reader: Reader | None = None


class SharedJournal:
    def __init__(self, remote: Remote, branch: str, journal: Journal) -> None:
        self._remote = remote
        self._journal = journal
        self._ref = journal_ref(branch)
        self.branch = branch
        self.work = BranchWork(remote, branch, journal)

    def read(self) -> Reader | None:
        return self._fetch().reader

    def share(self, last: Event | None = None) -> Shared:
        """Brings both journals to the same state. `last` happens only if the remote takes it."""
        with self._journal.locked():
            for _ in range(_ATTEMPTS):
                with suppress(Moved):
                    return self._try_to_share(last)
        raise RalphError(f"`{self.branch}` or its journal kept moving on the remote. Look for other runners of it.")

    def _fetch(self) -> _Fetched:
        commit = self._remote.fetch_ref(self._ref)
        if commit is None:
            return _Fetched()
        content = read_journal(self._remote.repo, commit)
        reader = Reader(BytesIO(content), f"The journal in {self._ref} on `{self._remote.name}`")
        return _Fetched(commit, content[: reader.whole] + b"\n" * reader.lacks_line_end, reader)

    def _try_to_share(self, last: Event | None) -> Shared:
        fetched = self._fetch()
        own = self._journal.latest()
        goal = None
        if fetched.reader:
            goal = fetched.reader.latest().goal._replace(branch=self.branch)
        if goal:
            news, overtaken = _replayed(goal, self._unshared(fetched.content))
        else:
            news = list(self._lost_journal(own))
            overtaken = False
        if news:
            goal = news[-1].goal
        completes = isinstance(last, model.Completed)
        if not overtaken and (self.work.unpushed or completes):
            offer = self.work.offer()
        else:
            offer = Offer({})
        # What the checks passed on must be what the branch holds.
        if last and not (completes and (overtaken or offer.moved or not _same(goal, own))):
            with suppress(Forbidden):
                goal = apply(goal, last)
                news.append(new_record(last, goal))
        refs = dict(offer.refs)
        if news:
            content = fetched.content + b"".join(map(encode, news))
            refs[self._ref] = commit_journal(self._remote.repo, content, fetched.commit)
        if refs:
            self._remote.push(refs)
        self.work.settle()
        if goal and goal != own:
            self._journal.record(model.Copied(goal))
        return Shared(goal, overtaken, offer)

    def _unshared(self, content: bytes) -> list[JournalRecord]:
        def is_news(entry: JournalRecord) -> bool:
            is_ours = entry.goal.branch == self.branch and not isinstance(entry.event, model.Copied)
            return is_ours and entry.id.encode() not in content

        with self._journal.reading() as reader:
            if not reader:
                return []
            return list(takewhile(is_news, reader.newest_first()))[::-1]

    def _lost_journal(self, own: Goal | None) -> Iterator[JournalRecord]:
        """A missing ref must not pass for a fresh budget."""
        if own and own.branch == self.branch:
            # Here too, or the entries that led to this state would be played on top of it.
            yield new_record(model.Copied(own), self._journal.record(model.Copied(own)))
        elif self.work.was_used():
            raise RalphError(
                f"`{self.branch}` holds a goal's work, but its journal, {self._ref}, is not on `{self._remote.name}`, "
                "so the tokens spent are unknown. Run `ralph-ci goal resume` on a machine that has worked on it; or, "
                "to start anew, delete the branch or name another."
            )


def _same(one: Goal | None, other: Goal | None) -> bool:
    return one is not None and other is not None and (one.id, one.rounds) == (other.id, other.rounds)


def _replayed(goal: Goal, entries: Sequence[JournalRecord]) -> tuple[list[JournalRecord], bool]:
    """Those of `entries` that can follow the remote's `goal`, and whether a round was among the others."""
    news = []
    overtaken = False
    for entry in entries:
        is_round = isinstance(entry.event, model.Played)
        if overtaken and (is_round or isinstance(entry.event, model.Outcome)):
            continue
        try:
            if entry.goal.id != goal.id:
                raise Forbidden("Another goal has taken its place.")
            goal = apply(goal, entry.event)
            news.append(entry._replace(goal=goal))
        except Forbidden:
            overtaken |= is_round
    return news, overtaken
