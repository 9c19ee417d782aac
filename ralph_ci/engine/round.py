"""One round, for one loop or for several side by side: fix, verify, call, admit, verify again.

Each step takes values and returns a frozen one. This file only puts them in order.
"""

import time
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import loop_warning
from ralph_ci.core.text import counted
from ralph_ci.core.trees import copyable
from ralph_ci.core.verdict import Limits
from ralph_ci.engine.call.calls import AgentCall, AgentCaller, CallResult, without_agent
from ralph_ci.engine.call.prompt import Briefing
from ralph_ci.engine.fix_commands import Fixer
from ralph_ci.engine.policy import LoopPolicy
from ralph_ci.engine.review.gate import AGENT, EditGate, Editor
from ralph_ci.engine.round_record import RoundRecord, score
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope
from ralph_ci.git.secret_patches import masked_patch
from ralph_ci.system.signals import stop_if_interrupted


class RoundRunner:
    """Its public steps also serve what happens between rounds: a challenge, a waiting fix, a goal's last gate."""

    def __init__(self, session: Session, policy: LoopPolicy, selected: Sequence[LoopScope]) -> None:
        """The ledger sees the tests of all of `selected` before a model edits."""
        self.policy = policy
        self.gate = EditGate(
            session.context, session.tree, session.verifier, session.notices, selected=selected, adopt=policy.adopt
        )
        self._context = session.context
        self._tree = session.tree
        self._verifier = session.verifier
        self._budgets = session.budgets
        self._health = session.health
        self._verdicts = session.verdicts
        self._known = session.known_findings
        self._notices = session.notices
        self.fixer = Fixer(session.tree, self.gate, session.progress)
        self.caller = AgentCaller(
            session.budgets, session.health, session.progress, in_hook=session.context.invocation.in_hook
        )

    def limits(self, subagent: Subagent, *, first_call: bool = False) -> Limits:
        """What bounds a loop of `subagent` just now."""
        return Limits(
            max_rounds=subagent.max_rounds,
            has_agent=self._health.has_agent(subagent),
            on_failure=subagent.call == "on_failure",
            review_only=subagent.review_only,
            out_of_budget=self._budgets.refusal(subagent, first_call=first_call),
            out_of_time=self._budgets.out_of_time,
        )

    def play(self, records: Sequence[RoundRecord]) -> list[RoundRecord]:
        """Plays the rounds that `records` begin. Only the agents run at once; everything else sees a still tree."""
        stop_if_interrupted()
        started = time.monotonic()

        by_subagent = groupby(records, key=lambda record: record.subagent.name)
        records = [record for _, batches in by_subagent for record in self._fix(list(batches))]
        records = self._verify(records, "before")

        calling = {}
        for position, record in enumerate(records):
            instead = self._instead_of_a_call(record)
            if instead is None:
                self._budgets.reserve_call(record.subagent)
                calling[position] = record
            else:
                records[position] = record._replace(call=instead)

        if calling:
            called = self._call(list(calling.values()))
            for position, record in zip(calling, called, strict=True):
                records[position] = record
            records = self._verify(records, "after")
            if self._verifier.settle():
                records = self._verify(records, "again")
                self._verifier.settle()

        seconds = time.monotonic() - started
        return [self._conclude(record._replace(seconds=seconds)) for record in records]

    def _fix(self, records: Sequence[RoundRecord]) -> list[RoundRecord]:
        """`records` are those of one subagent."""
        fixed: list[RoundRecord] = []
        for record, result in zip(records, self.fixer.fix([record.site for record in records]), strict=True):
            site = record.site
            if fixed:  # a new file that several batches have edited goes to the first
                site = site._replace(scope=site.scope._replace(subagent_files=fixed[-1].site.scope.subagent_files))
            fixed.append(self._adopt(record._replace(site=site, fix=result)))
        return fixed

    def _verify(self, records: Sequence[RoundRecord], log_suffix: str) -> list[RoundRecord]:
        verified = []
        for record in records:
            # Even a call that failed may have edited.
            if record.call.called or not record.fatal:
                record = record._replace(verification=self._verifier.verify(record.site, log_suffix))
            verified.append(record)
        return verified

    def _instead_of_a_call(self, record: RoundRecord) -> CallResult | None:
        """What the round gets in place of a call; None where the agent is to be called."""
        subagent = record.subagent
        if record.fatal or self._tree.fault or not self._health.is_wanted(subagent):
            return CallResult()
        checks_pass = record.verification.open_failures == 0 and not record.breakages
        if checks_pass and subagent.call == "on_failure":
            return _not_needed(record.previous.call)
        if checks_pass and self._has_cached_verdict(record):
            return CallResult(cached=True)
        failures = {finding.key for finding in record.verification.failures}
        if failures and failures <= record.left_to_others and not record.breakages:
            return CallResult()
        if failure := self._health.known_failure(subagent):
            return self._apply_if_no_agent(record, CallResult(agent_down=failure))
        if record.closing:
            return CallResult(unanswered=subagent.call == "always", denied=self._budgets.out_of_time)
        if self._budgets.refusal(subagent, first_call=record.first_call) or self._budgets.out_of_time:
            return CallResult(unanswered=True, denied=True)
        return None

    def _has_cached_verdict(self, record: RoundRecord) -> bool:
        previous = record.previous
        # An earlier verdict never outweighs what the agent has said in this loop.
        left_open_by_a_call = previous.call.claim.open_failures > 0 and not previous.call.cached
        if left_open_by_a_call or previous.call.void or previous.violations:
            return False
        verdicts = self._verdicts.of(record.subagent)
        return verdicts.may_hit and verdicts.vouch_for(self._cache_keys(record))

    def _call(self, records: Sequence[RoundRecord]) -> list[RoundRecord]:
        editors = [Editor(record.site, record.verification.failures, record.earlier_edits) for record in records]
        calls = cache(lambda: [self._call_for(record) for record in records])
        edits = self.gate.begin(AGENT, editors, meanwhile=calls)
        if edits is None:
            return list(records)
        keys_at_call = [self._cache_keys(record) for record in records]
        results = self.caller.call_agents(calls(), self.policy.read_claim)
        reviews = self.gate.admit(edits)
        self._tree.give_up(self._budgets.fault)

        called = []
        for record, keys, result, review in zip(records, keys_at_call, results, reviews, strict=True):
            self._verdicts.of(record.subagent).note_call(record.site.scope.files, result.tokens, result.cost)
            record = record._replace(
                keys_at_call=keys,
                verification_at_call=record.verification,
                call=self._apply_if_no_agent(record, result),
                call_review=review,
            )
            called.append(self._adopt(record))
        return called

    def _call_for(self, record: RoundRecord) -> AgentCall:
        briefing = Briefing(
            scope=record.site.scope,
            round_number=record.site.number,
            verification=record.verification,
            previous=record.previous,
            edited_by_loop=tuple(record.earlier_edits),
            extra_context=self._context.extra_context,
            wrap_up=self._budgets.orders_wrap_up(record.subagent),
            left_open=self._known.left_open(record.site.scope),
            accepted=self._known.accepted(record.site.scope),
            earlier_blocker=self._known.earlier_blocker(record.site.scope) if record.first_call else "",
            breakages=record.breakages,
        )
        return AgentCall(record.site, self.policy.write_prompt(briefing), has_wrap_up_order=briefing.wrap_up)

    def _conclude(self, record: RoundRecord) -> RoundRecord:
        record = record._replace(tree_fault=self._tree.fault, call=self._known.complete(record.site.scope, record.call))
        if record.answered:
            record = record._replace(contradictions=tuple(self.policy.contradictions(record)))
            self._known.remember_asides(record)
        if edits := record.edits:
            record.site.log("changes.patch", masked_patch(self._context.repo, copyable(edits)))
        if score(record).green:
            self._remember_verdict(record)
        else:
            self._known.remember_answer(record)
        return record

    def _remember_verdict(self, record: RoundRecord) -> None:
        """Caches a green verdict, unless a loop beside this one has changed what the agent saw."""
        if not (record.call.cached or record.answered):
            return
        # An agent that was told to start nothing new may not have read the files.
        if record.call.had_wrap_up_order:
            return
        if record.call.cached or self._cache_keys(record) == record.keys_at_call:
            self._known.remember_green(record.site.scope)

    def _apply_if_no_agent(self, record: RoundRecord, result: CallResult) -> CallResult:
        failure = result.agent_down
        if failure is None:
            return result
        if self._health.has_agent(record.subagent):
            return result._replace(fatal=failure.message)
        self._notices.add(f"Going on without the agent (`if_no_agent: checks`). {failure.message}")
        return without_agent(result, failure, record.previous.call)

    def _adopt(self, record: RoundRecord) -> RoundRecord:
        if not record.edited:
            return record
        scope = self.policy.adopt(record.site.scope, record.edited)
        return record._replace(site=record.site._replace(scope=scope))

    def _cache_keys(self, record: RoundRecord) -> tuple[str, ...]:
        verdicts = self._verdicts.of(record.subagent)
        return verdicts.keys(record.site.scope.files, self._tree.listing()) if verdicts.enabled else ()


def _not_needed(last_call: CallResult) -> CallResult:
    """For `call: on_failure` once the checks pass."""
    left_open = last_call.claim.open_failures
    if not left_open:
        return CallResult()
    message = f"The checks pass, but the agent's last answer left {counted(left_open, 'problem')} open."
    return CallResult(remarks=(loop_warning("claim", message),))
