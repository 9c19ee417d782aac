"""One round, for one loop or for several side by side: fix, verify, call, guard, verify again."""

import time
from collections.abc import Callable, Iterator, Sequence

from ralph_ci import guards
from ralph_ci.core.config import command_text
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.results import RoundResult
from ralph_ci.core.text import counted, one_line, some_paths
from ralph_ci.core.verdict import Round
from ralph_ci.engine.calls import Dialogue, call_agents, meet_known_failure
from ralph_ci.engine.guarding import guard_edits, reject, reverts_of_the_change
from ralph_ci.engine.loop import Loop, Turn
from ralph_ci.engine.session import Session
from ralph_ci.engine.tree import add_edits, edits_digest
from ralph_ci.engine.verifier import Verifier
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import file_groups, run_command, why_it_did_not_start
from ralph_ci.system.signals import stop_if_interrupted


class Rounds:
    def __init__(
        self, session: Session, dialogue: Dialogue | None = None, on_edits: Callable[[Turn], None] = lambda turn: None
    ) -> None:
        """`on_edits` hears of a turn's accepted edits before any check runs on them."""
        self._session, self._dialogue, self._on_edits = session, dialogue or Dialogue(), on_edits
        self.verifier = Verifier(session)

    def play(self, loops: Sequence[Loop]) -> list[Turn]:
        """Adds a round to each loop. Only the agents run at once; everything else sees a still tree."""
        stop_if_interrupted()
        turns = [Turn(loop) for loop in loops]
        for turn in turns:
            self._fix(turn)
        self._verify(turns, "before")
        calling = [turn for turn in turns if self._wants_call(turn)]
        if calling:
            self._call(calling)
            self._verify(turns, "after")
            self._keep_ledger(turns)
        for turn in turns:
            self._record(turn)
        return turns

    def _fix(self, turn: Turn) -> None:
        session, subagent = self._session, turn.subagent
        if not turn.cwd.is_dir():
            turn.fatal = f"`workdir`: there is no folder {subagent.workdir}. Give its path from the repository's root."
        if not subagent.fix or turn.fatal or session.fault:
            return
        self.verifier.catch_up()
        for command in subagent.fix:
            files = session.arguments(subagent, turn.loop.files)
            if turn.fatal or next(file_groups(command, files), None) is None:
                continue
            shown, turn.fix_ran = one_line(command_text(command), 80), True
            turn.step(f"fixing: {shown}")
            env, session.tree.being_edited = turn.environment(files), True
            with Capture(turn.folder / "fix.log") as output:
                ending = run_command(
                    command, files, cwd=turn.cwd, env=env, timeout=subagent.timeout, on_output=output.feed
                )
            if ending.could_not_start:
                turn.fatal = why_it_did_not_start(command, ending, output.text())
            elif ending.timed_out:
                turn.fatal = f"`{shown}` did not end within {subagent.timeout:g} s. Raise `timeout`, or speed it up."
        if turn.fix_ran:
            [turn.fix_edits] = guard_edits(session, [turn], guards.inspect_fix)
            self._on_edits(turn)

    def _verify(self, turns: Sequence[Turn], log_suffix: str) -> None:
        for turn in turns:
            if turn.called or not turn.fatal:
                turn.loop.verification = self.verifier.verify(turn, log_suffix)
                turn.fatal = turn.fatal or turn.loop.verification.broken

    def _wants_call(self, turn: Turn) -> bool:
        """A yes is booked at once, so that calls side by side can't overrun `max_calls`."""
        job, session, failing = turn.job, self._session, turn.loop.verification.open_failures
        if turn.fatal or session.fault or job.subagent.agent is None or session.setting.no_agents:
            return False
        if job.subagent.call == "on_failure" and not failing:
            if (last := turn.loop.last) and last.claim.open_failures:
                left = counted(last.claim.open_failures, "problem")
                job.remark([loop_warning("claim", f"The checks pass, but the agent's last answer left {left} open.")])
            return False
        if not failing and self._is_vouched_for(turn):
            turn.vouched_for = True
            job.calls_saved += 1
        elif job.known_failure:
            meet_known_failure(turn, job.known_failure)
        elif turn.closing or job.out_of_budget or session.out_of_time:
            turn.unanswered = not turn.closing or job.subagent.call == "always"
        else:
            job.calls, session.calls = job.calls + 1, session.calls + 1
            return True
        return False

    def _is_vouched_for(self, turn: Turn) -> bool:
        """An earlier verdict never outweighs what the agent has said in this loop."""
        last, verdicts = turn.loop.last, turn.job.verdicts
        if not verdicts.may_hit or (last and (last.claim.open_failures or last.void or last.violations)):
            return False
        return verdicts.vouch_for(self._cache_keys(turn))

    def _cache_keys(self, turn: Turn) -> list[str]:
        verdicts = turn.job.verdicts
        return verdicts.keys(turn.loop.files, self._session.tree.listing()) if verdicts.enabled else []

    def _call(self, turns: Sequence[Turn]) -> None:
        session = self._session
        self.verifier.catch_up()
        for turn in turns:
            turn.cache_keys = self._cache_keys(turn)
        git_before, session.tree.being_edited = session.git_state.read(), True
        call_agents(session, turns, self._dialogue)
        if moved := [part for part, state in session.git_state.read().items() if state != git_before[part]]:
            # It may be the user who switched branches, so nothing is taken back.
            session.fault = (
                f"{' and '.join(moved)} changed during the agent's call, so this tree can't be judged. "
                "Nothing was taken back. Look at `git status`, `git reflog` and .git/, then run again."
            )
        for turn, edits in zip(
            turns, guard_edits(session, turns, _allow_all if moved else guards.inspect), strict=True
        ):
            turn.call_edits = edits
            turn.warnings += reverts_of_the_change(session, edits)
            self.verifier.note_agent_edits(turn)
            self._on_edits(turn)

    def _keep_ledger(self, turns: Sequence[Turn]) -> None:
        """A call after which tests no longer run is taken back whole."""
        session, tree = self._session, self._session.tree
        for turn in turns:
            lost = [finding for finding in turn.loop.verification.lost_tests if finding.level == "error"]
            if not lost or not turn.call_edits or session.fault:
                continue
            self.verifier.catch_up()
            as_now = {
                path: edit._replace(after=tree.tracker.entry(tree.current, path))
                for path, edit in turn.call_edits.items()
            }
            reject(session, [turn], as_now)
            add_edits(turn.call_edits, tree.accept(*tree.look()))
            turn.violations += lost
            self._verify(turns, "after")

    def _record(self, turn: Turn) -> None:
        session, loop, job, claim = self._session, turn.loop, turn.job, turn.claim
        verification, measured = loop.verification, tuple(sorted({*turn.fix_edits, *turn.call_edits}))
        own_edits = dict(turn.fix_edits)
        add_edits(own_edits, turn.call_edits)
        add_edits(loop.edits, own_edits)
        if own_edits:
            turn.log("changes.patch", session.patch_to_show(session.tree.tracker.changes(own_edits)))
        answered = turn.called and not (turn.void or turn.fatal or turn.unanswered) and job.has_agent
        turn.warnings += _contradictions(turn) if answered and self._dialogue == Dialogue() else ()
        turn.fatal = session.fault or turn.fatal
        doubts = bool(claim.open_failures or claim.blocker or turn.unanswered or turn.void or turn.fatal)
        played = Round(
            open_failures=max(claim.open_failures, verification.open_failures) + len(turn.violations) or int(doubts),
            changed_files=max(claim.changed_files, len(measured)),
            measured=measured,
            tree=edits_digest(loop.edits),
            checks_failing=verification.open_failures > 0,
            void=turn.void,
            fatal=turn.fatal,
            blocker=claim.blocker,
            unanswered=turn.unanswered,
            closing=turn.closing,
            idle=not (answered or doubts or measured or turn.vouched_for or turn.fix_ran or verification.outcomes),
        )
        if played.green and (turn.vouched_for or (answered and turn.cache_keys == self._cache_keys(turn))):
            job.verdicts.remember(self._cache_keys(turn))
        loop.rounds.append(played)
        loop.last = turn
        job.edited.update(measured)
        job.remark([*turn.violations, *turn.warnings])
        job.rounds.append(_result(turn, played))
        session.progress.round_ended(job.name, job.rounds[-1])


def _allow_all(_inspection: object) -> list[Finding]:
    return []


def _contradictions(turn: Turn) -> Iterator[Finding]:
    claim, found = turn.claim, turn.loop.verification.open_failures
    edited = sorted({*turn.call_edits, *(one.path for one in turn.violations)})
    if claim.open_failures < found and not turn.violations:
        message = f"The agent claimed {counted(claim.open_failures, 'open failure')}, but the checks found {found}."
        yield loop_warning("claim", message)
    if claim.changed_files != len(edited) and not any(one.rule == "test-lost" for one in turn.violations):
        really = f"it changed {len(edited)}: {some_paths(edited)}" if edited else "no file changed"
        yield loop_warning("claim", f"The agent claimed {counted(claim.changed_files, 'changed file')}, but {really}.")
    if claim.changed_file_list is None:
        yield loop_warning("claim", "The answer has no RALPH_LOOP_CHANGED_FILE_LIST line.")


def _result(turn: Turn, played: Round) -> RoundResult:
    folder = turn.folder.relative_to(turn.job.session.setting.folder).as_posix()
    return RoundResult(
        turn.serial,
        played.open_failures,
        played.changed_files,
        played.measured,
        void=played.void is not None,
        loop=turn.loop.number,
        agent_called=turn.called,
        tokens=turn.tokens,
        seconds=round(time.monotonic() - turn.started, 3),
        folder=folder if turn.folder.exists() else "",
    )
