"""The journal beside a goal's branch, which every machine shares.

Events are recorded here first. To share them is to play them again on the remote's state, and to push the result
together with the work, without force. So of two runners that play the same round, the state machine refuses the later.
"""

from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.git.goal_refs import commit_journal, journal_ref, read_journal
from ralph_ci.git.remote import Moved, Remote
from ralph_ci.goals import model
from ralph_ci.goals.branch_work import BranchWork, Offer
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import Forbidden, apply
from ralph_ci.goals.model import Event, Goal
from ralph_ci.goals.records import DatedGoal, JournalReader, JournalRecord, encode, new_record

_ATTEMPTS = 8


class Shared(NamedTuple):
    """What came of sharing."""

    goal: Goal | None
    """The state that both journals now have."""
    overtaken: bool
    """Whether another runner has played the round that was played here. Its work counts, and ours doesn't."""
    offer: Offer


class _RemoteJournal(NamedTuple):
    commit: str | None = None
    content: bytes = b""
    """Whole lines only, so that more can be appended."""
    reader: JournalReader | None = None


class _Replay(NamedTuple):
    """The remote's journal as it will be with this machine's events."""

    goal: Goal | None
    new_records: tuple[JournalRecord, ...] = ()
    overtaken: bool = False


class SharedJournal:
    def __init__(self, remote: Remote, branch: str, journal: Journal) -> None:
        self._remote = remote
        self._journal = journal
        self._ref = journal_ref(branch)
        self.branch = branch
        self.work = BranchWork(remote, branch, journal)

    def latest(self) -> Goal | None:
        """The latest goal's state as the remote has it."""
        reader = self._fetch().reader
        return None if reader is None else reader.latest().goal

    def goals(self) -> list[DatedGoal]:
        """Each goal's last state as the remote has it, oldest first."""
        reader = self._fetch().reader
        return [] if reader is None else reader.goals()

    def share(self, last: Event | None = None) -> Shared:
        """Brings both journals to the same state. The event `last` happens only if the remote takes it."""
        with self._journal.locked():
            for _ in range(_ATTEMPTS):
                with suppress(Moved):  # someone pushed between our fetch and our push
                    return self._try_to_share(last)
        raise RalphError(f"`{self.branch}` or its journal kept moving on the remote. Look for other runners of it.")

    def _try_to_share(self, last: Event | None) -> Shared:
        remote_journal = self._fetch()
        local_goal = self._journal.latest()
        if remote_journal.reader is None:
            replay = self._restore_missing_journal(local_goal)
        else:
            remote_goal = remote_journal.reader.latest().goal._replace(branch=self.branch)
            replay = _replay(remote_goal, self._unshared_records(remote_journal.content))

        completes = isinstance(last, model.Completed)
        offer = Offer({})
        if not replay.overtaken and (self.work.unpushed or completes):
            offer = self.work.offer()

        # A goal completes only if the branch holds exactly what the checks passed on.
        checks_are_outdated = replay.overtaken or offer.moved or not _at_same_round(replay.goal, local_goal)
        if completes and checks_are_outdated:
            last = None
        if last is not None:
            replay = _append_if_allowed(replay, last)

        self._push(remote_journal, replay.new_records, offer)
        self.work.settle()
        if replay.goal and replay.goal != local_goal:
            self._journal.record(model.Copied(replay.goal))
        return Shared(replay.goal, replay.overtaken, offer)

    def _fetch(self) -> _RemoteJournal:
        commit = self._remote.fetch_ref(self._ref)
        if commit is None:
            return _RemoteJournal()
        content = read_journal(self._remote.repo, commit)
        reader = JournalReader(BytesIO(content), f"The journal in {self._ref} on `{self._remote.name}`")
        whole_lines = content[: reader.intact_size]
        if reader.lacks_line_end:
            whole_lines += b"\n"
        return _RemoteJournal(commit, whole_lines, reader)

    def _push(self, remote_journal: _RemoteJournal, new_records: Sequence[JournalRecord], offer: Offer) -> None:
        """Pushes the journal and the work together. Raises Moved."""
        refs = dict(offer.refs)
        if new_records:
            content = remote_journal.content + b"".join(encode(record) for record in new_records)
            refs[self._ref] = commit_journal(self._remote.repo, content, remote_journal.commit)
        if refs:
            self._remote.push(refs)

    def _unshared_records(self, remote_content: bytes) -> list[JournalRecord]:
        """The local records since the journals last agreed, oldest first."""
        unshared = []
        with self._journal.reading() as reader:
            if reader is None:
                return []
            for record in reader.newest_first():
                is_for_this_branch = record.goal.branch == self.branch
                is_shared = isinstance(record.event, model.Copied) or record.id.encode() in remote_content
                if is_shared or not is_for_this_branch:
                    break
                unshared.append(record)
        return list(reversed(unshared))

    def _restore_missing_journal(self, local_goal: Goal | None) -> _Replay:
        """Starts the remote's journal from the local state, since a missing ref must not pass for a fresh budget."""
        if obstacle := self._remote.obstacle(self.work.ref) or self._remote.obstacle(self._ref):
            raise RalphError(obstacle)
        if local_goal and local_goal.branch == self.branch:
            event = model.Copied(local_goal)
            # Recorded here too, or the records that led to this state would be played on top of it.
            self._journal.record(event)
            return _Replay(local_goal, (new_record(event, local_goal),))
        if self.work.was_used():
            raise RalphError(
                f"`{self.branch}` holds a goal's work, but its journal, {self._ref}, is not on `{self._remote.name}`, "
                "so the tokens spent are unknown. Run `ralph-ci goal resume` on a machine that has worked on it; or, "
                "to start anew, delete the branch or name another."
            )
        return _Replay(goal=None)


def _replay(goal: Goal, records: Sequence[JournalRecord]) -> _Replay:
    """Plays local `records` on the remote's `goal`, and leaves out those that its state forbids."""
    accepted = []
    overtaken = False
    for record in records:
        if overtaken and isinstance(record.event, model.Played | model.Outcome):
            continue  # it rests on a round that doesn't count
        try:
            if record.goal.id != goal.id:
                raise Forbidden("Another goal has taken its place.")
            goal = apply(goal, record.event)
        except Forbidden:
            if isinstance(record.event, model.Played):
                overtaken = True
        else:
            accepted.append(record._replace(goal=goal))
    return _Replay(goal, tuple(accepted), overtaken)


def _append_if_allowed(replay: _Replay, event: Event) -> _Replay:
    try:
        goal = apply(replay.goal, event)
    except Forbidden:
        return replay
    return replay._replace(goal=goal, new_records=(*replay.new_records, new_record(event, goal)))


def _at_same_round(remote_goal: Goal | None, local_goal: Goal | None) -> bool:
    if remote_goal is None or local_goal is None:
        return False
    return remote_goal.id == local_goal.id and remote_goal.rounds == local_goal.rounds
