"""The challenge as a step of a subagent's loop: it follows a round, and has the last word on a loop that ends red."""

import time
from collections.abc import Collection, Sequence
from pathlib import Path

from ralph_ci.core import markers
from ralph_ci.core.check import TestCase
from ralph_ci.core.findings import TEST_FAILED
from ralph_ci.core.results import Challenge
from ralph_ci.core.text import head_and_tail, plain
from ralph_ci.core.trees import Edits, copyable, undoing
from ralph_ci.engine.call.calls import AgentCall, CallResult, usage_only
from ralph_ci.engine.call.prompt import Briefing
from ralph_ci.engine.challenge import new_tests
from ralph_ci.engine.challenge.new_tests import NewTests
from ralph_ci.engine.challenge.prompt import write_prompt
from ralph_ci.engine.challenge.standings import Dispute, Standing, Standings, Tests
from ralph_ci.engine.loop import Loop
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.review.gate import CHALLENGER, Editor
from ralph_ci.engine.round import RoundRunner
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.engine.verify.verification import CheckKey, CheckResult, Verification
from ralph_ci.engine.work_tree import combined_edits
from ralph_ci.git.secret_patches import masked_patch
from ralph_ci.worktree import saved_repairs

_LONGEST_SHOWN = 6_000


class Challenger:
    """Challenges run one at a time, between rounds, so that each new test is known to be one loop's."""

    def __init__(self, session: Session, rounds: RoundRunner) -> None:
        self._context = session.context
        self._tree = session.tree
        self._verifier = session.verifier
        self._budgets = session.budgets
        self._health = session.health
        self._progress = session.progress
        self._rounds = rounds
        self._gate = rounds.gate
        self._trials = session.trials
        self._standings = Standings(session)

    def play(self, loops: Sequence[Loop], begun: Sequence[RoundRecord]) -> list[RoundRecord]:
        """Plays the rounds that `begun` begin, and then any challenge that is due."""
        self._standings.write_down(playing=loops)
        records = self._rounds.play([self._brief(loop, record) for loop, record in zip(loops, begun, strict=True)])
        records = [self._follow(loop, record) for loop, record in zip(loops, records, strict=True)]
        self._standings.write_down()
        return records

    def _brief(self, loop: Loop, record: RoundRecord) -> RoundRecord:
        """Tells a round that begins of the challenges that fail: its own is to be mended, and another's is not."""
        own = self._standings.of(loop).dispute if loop.job.subagent.challenge else None
        others = [dispute for dispute in self._standings.disputes if dispute is not own]
        return record._replace(
            previous=record.previous._replace(challenge_files=tuple(own.tests.edits) if own else ()),
            left_to_others=frozenset(key for dispute in others for key in dispute.failures),
        )

    def _follow(self, loop: Loop, record: RoundRecord) -> RoundRecord:
        """Comes after a round's last checks. Gives the round as it stands after any challenge."""
        if not loop.job.subagent.challenge:
            return record
        started = time.monotonic()
        standing = self._standings.of(loop)
        if standing.dispute:
            record = self._follow_dispute(loop, standing, standing.dispute, record)
        elif not standing.was_challenged:
            if record.call_review.accepted:
                standing.note_repair(record)
                self._standings.write_down_open_loops()
            if self._standings.is_due(standing) and _may_end_green(record):
                self._verifier.checks.stop_reusing_passes()  # with an earlier run's repair, no call came first
                # The challenge of a loop beside this one may have changed the tree.
                record = record._replace(verification=self._verifier.verify(record.site, "after"))
                if _may_end_green(record):
                    record = self._challenge(loop, standing, record)
        loop.job.seconds += time.monotonic() - started
        return record._replace(tree_fault=self._tree.fault)

    def conclude(self, loop: Loop) -> None:
        """For a loop that has ended. A challenge can be wrong, so attempts that failed to meet it are taken back."""
        self._standings.write_down()
        standing = self._standings.get(loop)
        dispute = standing.dispute if standing else None
        if dispute is None or loop.last is None or loop.verdict is None or self._tree.fault:
            return
        loop.verdict = loop.verdict._replace(reason=f"The repair fails its challenge. {loop.verdict.reason}")
        if dispute.later_edits:
            loop.last = self._withdraw(loop, loop.last, dispute.later_edits)
            loop.verification = loop.last.verification
        loop.job.repairs = [repair for repair in loop.job.repairs if repair not in dispute.later_repairs]
        dispute.later_edits = {}
        saved_repairs.discard(dispute.saved_repair)

    def give_up_tests(self, loop: Loop, places: Collection[str]) -> bool:
        """Takes back the tests of the loop's challenge, if another subagent's checks fail in them: they are locked."""
        standing = self._standings.get(loop)
        passed = standing.passed if standing else None
        if not (standing and passed and loop.last) or passed.edits.keys().isdisjoint(places):
            return False
        standing.passed = None
        loop.last = self._withdraw(loop, loop.last, passed.edits, passed.cases)
        loop.job.challenges[passed.position] = loop.job.challenges[passed.position]._replace(files=())
        return True

    # Making it

    def _why_no_call(self, site: RoundSite) -> str | None:
        subagent = site.subagent
        if not subagent.junit_checks:
            return "No check has `{junit}`, without which nothing shows that a new test ran."
        if failure := self._health.known_failure(subagent):
            return f"The agent is down. {failure.message}"
        refusal = self._budgets.refusal(subagent, first_call=True)
        if self._budgets.out_of_time:
            refusal = "`time_limit` is reached."
        return refusal and f"No budget is left for it. {refusal}"

    def _challenge(self, loop: Loop, standing: Standing, record: RoundRecord) -> RoundRecord:
        standing.was_challenged = True
        not_made = Challenge("not-made", repaired=self._standings.source_of(standing))
        position = len(loop.job.challenges)
        why_not = self._why_no_call(record.site)
        loop.job.challenges.append(not_made._replace(reason=why_not or "The run stopped during it."))
        if why_not:
            return record

        self._progress.notice(f"The checks of `{loop.job.name}` pass. Challenging the repair with new tests.")
        before = record.verification
        saved_repair = self._save_repair(standing, record)
        call, review = self._call(standing, record)
        loop.job.add_review(_as_warnings(review, call))
        record = record._replace(
            call_review=record.call_review._replace(irreversible=review.irreversible), later_edits=review.accepted
        )
        if call.answered and review.accepted and not (self._tree.fault or review.irreversible):
            record, tests, tried = self._try(loop, record, before, review.accepted)
        else:
            tests, tried = review.accepted, NewTests(flaw=_why_no_tests(call))
        if self._tree.fault:
            return record
        if not call.agent_down:
            self._standings.strike_off(loop)

        challenge = not_made._replace(result="held", tests=tuple(dict.fromkeys(case.name for case in tried.cases)))
        may_stay = self._may_stay(record, tests)
        if tried.failed:
            record = self._keep(record, tests)
            failures = frozenset(finding.key for finding in record.verification.failures)
            standing.dispute = Dispute(Tests(position, tried.cases, tests), failures, may_stay, saved_repair)
            loop.job.challenges[position] = self._as_failed(challenge, tried, tests, record.verification)
            return record._replace(reopened_by=tuple(tests))
        if tried.flaw:
            challenge = not_made._replace(reason=tried.flaw)
        if may_stay and not tried.flaw:
            record = self._keep(record, tests)
            challenge = challenge._replace(files=tuple(sorted(tests)))
            standing.passed = Tests(position, tried.cases, tests)
        else:
            record = self._withdraw(loop, record, tests)
        loop.job.challenges[position] = challenge
        saved_repairs.discard(saved_repair)
        return record

    def _save_repair(self, standing: Standing, record: RoundRecord) -> Path:
        context = self._context
        files = {edit.path: edit.new_content for edit in copyable({**standing.repair, **record.loop_edits})}
        name = f"{record.subagent.name}-{record.site.serial:02}"
        return saved_repairs.keep(context.repo.root, context.state, context.run_id, name, files)

    def _call(self, standing: Standing, record: RoundRecord) -> tuple[CallResult, Review]:
        failures = self._failures_without(standing.repair, record.site.scope) if standing.is_inherited else []
        failures = failures or standing.failures
        failing_files = {finding.path for result in failures for finding in result.outcome.findings}
        files = [path for path in sorted({*standing.repair, *failing_files}) if self._tree.current.state(path)]
        subagent = record.subagent._replace(context=record.subagent.context_for(files))
        scope = record.site.scope._replace(subagent=subagent, files=tuple(files))
        briefing = Briefing(scope, extra_context=self._context.extra_context)
        rules = self._context.router.rules_of(subagent)
        prompt = write_prompt(briefing, self._context.intent, rules, failures, self._patch(standing.repair))

        site = _challenge_site(record.site)
        edits = self._gate.begin(CHALLENGER, [Editor(site)])
        if edits is None:
            return CallResult(), Review()
        self._budgets.reserve_call(record.subagent)
        with self._gate.undone_if_interrupted(site):
            asked = AgentCall(site._replace(scope=scope), prompt, role="challenge")
            [call] = self._rounds.caller.call_agents([asked], usage_only)
        [review] = self._gate.admit(edits)
        self._tree.give_up(self._budgets.fault)
        return call, review

    def _failures_without(self, repair: Edits, scope: LoopScope) -> list[CheckResult]:
        """An earlier run's failures are gone from the tree, and a view brings them back."""
        doing = "checking without the repair"
        results = [
            CheckResult(CheckKey.of(scope, check), self._trials.run(scope, check, undoing(repair), doing))
            for check in scope.subagent.junit_checks
        ]
        return [result for result in results if result.outcome.open_failures]

    def _try(
        self, loop: Loop, record: RoundRecord, before: Verification, tests: Edits
    ) -> tuple[RoundRecord, Edits, NewTests]:
        """Runs the checks with `tests`. Gives those that are left, as the `fix` commands have made them."""
        site = _challenge_site(self._adopting(record.site, tests))
        [fixed] = self._rounds.fixer.fix([site])
        loop.job.add_review(fixed.review)
        record = record._replace(later_edits=combined_edits(record.later_edits, fixed.review.accepted))
        tests = {path: edit for path, edit in record.later_edits.items() if path in tests}

        after = self._verifier.verify(site, "after")
        unloaded = new_tests.files_that_do_not_load(after, tests)
        if unloaded and unloaded != set(tests):
            record = self._withdraw(loop, record, {path: tests.pop(path) for path in unloaded})
            after = self._verifier.verify(site, "without")
        tried = new_tests.judge(before, after, tests)
        if not tried.flaw:
            # A flaky test must neither turn a repair red nor get into the project.
            after = self._verifier.repeat(site, after, "again")
            if new_tests.judge(before, after, tests).outcomes != tried.outcomes:
                tried = new_tests.FLAKY
        self._verifier.settle()
        return record._replace(verification=after), tests, tried

    def _may_stay(self, record: RoundRecord, tests: Edits) -> bool:
        subagent = record.subagent
        is_allowed = subagent.tests != "locked" and (subagent.write is None or all(map(subagent.write.matches, tests)))
        return is_allowed and not new_tests.other_failures(record.verification)

    def _as_failed(self, challenge: Challenge, tried: NewTests, tests: Edits, verification: Verification) -> Challenge:
        texts = [
            result.outcome.excerpts.get(finding) or str(finding)
            for result in verification.failing
            for finding in result.outcome.failures
        ]
        return challenge._replace(
            result="failed",
            files=tuple(sorted(tests)),
            failed_tests=tuple(dict.fromkeys(case.name for case in tried.failed)),
            patch=head_and_tail(plain(self._patch(tests)), _LONGEST_SHOWN),
            failure=head_and_tail(plain("\n\n".join(texts)), _LONGEST_SHOWN),
        )

    def _patch(self, edits: Edits) -> str:
        return masked_patch(self._context.repo, copyable(edits)).decode(errors="replace")

    # Meeting it

    def _follow_dispute(self, loop: Loop, standing: Standing, dispute: Dispute, record: RoundRecord) -> RoundRecord:
        dispute.later_edits = combined_edits(dispute.later_edits, record.edits)
        dispute.later_repairs += filter(None, [record.repair])
        position, cases, tests = dispute.tests
        challenge = loop.job.challenges[position]
        if record.call.called:
            answer = " ".join(filter(None, [markers.account_of(record.call.answer), record.call.claim.blocker]))
            challenge = loop.job.challenges[position] = challenge._replace(answer=answer or challenge.answer)
        verification = record.verification
        if record.fatal:
            return record
        if not new_tests.all_pass(cases, verification):
            return record._replace(verification=new_tests.with_lost(cases, verification))

        # The repairer can't mend what a linter says of tests that are locked.
        is_in_the_way = any(finding.path in tests for finding in new_tests.other_failures(verification))
        has_failing_tests = any(finding.rule == TEST_FAILED for finding in verification.failures)
        if not has_failing_tests and (is_in_the_way or not dispute.may_stay):
            record = self._withdraw(loop, record, tests, cases)
            challenge = challenge._replace(files=())
        elif verification.open_failures:
            return record
        else:
            standing.passed = dispute.tests
        loop.job.challenges[position] = challenge._replace(result="mended", answer="")
        standing.dispute = None
        saved_repairs.discard(dispute.saved_repair)
        return record

    # What becomes of its tests

    def _adopting(self, site: RoundSite, tests: Edits) -> RoundSite:
        return site._replace(scope=self._rounds.policy.adopt(site.scope, sorted(tests)))

    def _keep(self, record: RoundRecord, tests: Edits) -> RoundRecord:
        self._gate.lock(tests)
        return record._replace(site=self._adopting(record.site, tests))

    def _withdraw(self, loop: Loop, record: RoundRecord, edits: Edits, cases: Sequence[TestCase] = ()) -> RoundRecord:
        """Saves `edits` and takes them back, with the tests `cases` that they had added."""
        if not edits:
            return record
        review = self._gate.withdraw(_challenge_site(record.site), edits, record.loop_edits)
        loop.job.add_review(review)
        self._verifier.ledger.release(cases)
        return record._replace(
            later_edits=combined_edits(record.later_edits, review.accepted),
            verification=self._verifier.verify(record.site, "restored"),
        )


def _may_end_green(record: RoundRecord) -> bool:
    is_stopped = record.fatal or record.call.claim.blocker or record.call_review.irreversible
    return not (is_stopped or record.verification.open_failures)


def _challenge_site(site: RoundSite) -> RoundSite:
    return site._replace(folder=site.folder / "challenge")


def _why_no_tests(call: CallResult) -> str:
    if call.answered:
        return "It wrote no new test."
    why = call.void or call.fatal or (call.agent_down and call.agent_down.message) or "A limit cut it short."
    return f"Its call failed. {why}"


def _as_warnings(review: Review, call: CallResult) -> Review:
    """What a challenge does wrong is not the repair's fault."""
    refused = [violation.excused("The challenge's edit was taken back.") for violation in review.violations]
    return review._replace(violations=(), irreversible=None, warnings=(*review.warnings, *refused, *call.warnings))
