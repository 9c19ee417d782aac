"""What every report says about a run, so that they all agree. The sentences may hold foreign text."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ralph_ci.core.errors import GOAL_UNFINISHED
from ralph_ci.core.findings import TEST_TIDIED, Finding, is_doubt
from ralph_ci.core.results import (
    SETTLED,
    Challenge,
    CriterionResult,
    RoundResult,
    RunResult,
    SubagentResult,
    doubts_of,
    worst_challenge,
)
from ralph_ci.core.text import counted, dollars, one_line, some_paths

Tone = Literal["good", "unsure", "bad"]

HAS_FINDINGS = "has findings"
EVIDENCE_TITLE = "Cross-check: evidence from running the tests on the other tree"
DOUBTS_TITLE = "Doubts: these edits may be shortcuts, so look at each"
_CHALLENGE_CLAUSES = {
    "held": "{repairs} held against {tests}",
    "mended": "{repairs} {was} sent back by a challenge, and mended to pass {tests}",
    "failed": "{repairs} failed a challenge",
    "not-made": "{repairs} {was} not challenged",
}
_TEST_LOST = "test-lost"
_EDITS_TO_TESTS = {
    **dict.fromkeys(["test-removed", "test-shadowed", _TEST_LOST], "removed test"),
    **dict.fromkeys(["test-changed", "test-data", "test-weakened", "test-unreadable"], "changed test"),
    "subject-swapped": "changed test",
    "test-skipped": "skipped test",
    TEST_TIDIED: "tidied test",
}


def verdict(result: RunResult) -> str:
    doubts = doubts_of(result)
    reservations = [counted(len(doubts), "doubt")] if doubts else []
    if edits := [counted(number, noun) for noun, number in _edits_to_tests(result).items()]:
        reservations.append(f"{', '.join(edits)} to review")
    return _bare_verdict(result) + (f", with {' and '.join(reservations)}" if reservations else "")


def _edits_to_tests(result: RunResult) -> Counter[str]:
    """What models did to old tests and was allowed to stay. A test that was edited twice counts once."""
    by_models = {path for entry in result.subagents for repair in entry.repairs for path in repair.files}
    warnings = [
        finding
        for entry in result.subagents
        for finding in entry.findings
        if finding.source == "guard" and finding.level == "warning" and finding.rule in _EDITS_TO_TESTS
    ]
    edits = [finding for finding in warnings if finding.rule != _TEST_LOST and finding.path in by_models]
    # The ledger misses the tests that the guards saw go, too.
    edits += [] if edits else [finding for finding in warnings if finding.rule == _TEST_LOST]
    by_test = {(found.path, found.edit.subject if found.edit else found.message): found for found in edits}
    return Counter(map(_noun_for, by_test.values()))


def _noun_for(finding: Finding) -> str:
    has_values = finding.rule in ("test-changed", "test-data") and finding.edit and finding.edit.values
    return "test value" if has_values else _EDITS_TO_TESTS[finding.rule]


def _bare_verdict(result: RunResult) -> str:
    if result.exit_code == GOAL_UNFINISHED:
        return "Unfinished"
    if result.exit_code == 0:
        return "Green, unverified" if unverified(result) else "Green"
    return {"error": "No verdict", "interrupted": "Interrupted"}.get(result.status, "Red")


def headline(result: RunResult) -> str:
    """The verdict, and why."""
    return f"{verdict(result)}: {explanation(result)}."


def explanation(result: RunResult) -> str:
    if result.criteria:
        met = [criterion for criterion in result.criteria if criterion.met]
        return f"{len(met)} of {len(result.criteria)} criteria met"
    if result.exit_code == 0:
        return _why_green(result) + (f"; to review: {result.audit_summary}" if result.audit_summary else "")
    if result.exit_code == GOAL_UNFINISHED:
        return "the goal is not complete"
    if result.status == "interrupted":
        return "the run has no verdict"
    failing = [entry for entry in result.subagents if entry.fails_the_run]
    if audit_failed(result):
        return result.audit_summary + (f", and {names_of(failing)} did not converge" if failing else "")
    if failing:
        return _why_failing(result, failing)
    if result.undelivered_files and result.status == "red":
        return f"the fixes to {counted(len(result.undelivered_files), 'file')} are not committed yet"
    if result.delivery and result.status == "red":
        return "the commit that was judged needed fixes"
    return "the run could not be completed"


def _why_failing(result: RunResult, failing: Sequence[SubagentResult]) -> str:
    if result.status == "error":
        return f"{names_of(failing)} could not be judged"
    if all(entry.challenge == "failed" for entry in failing):
        return f"the repair by {names_of(failing)} failed its challenge, a test that its author never saw"
    if any(entry.open_failures for entry in failing):
        noun = "open finding" if all(entry.is_review_with_findings for entry in failing) else "open failure"
        return f"{counted(result.open_failures, noun)} in {names_of(failing)}"
    return f"{names_of(failing)} did not converge"


def _why_green(result: RunResult) -> str:
    if not result.subagents:
        changed = len(result.changed_files)
        if not changed:
            return "no changed files"
        if result.audit_summary:
            return "nothing is open"
        if result.audit:
            return f"the audit found nothing in {counted(changed, 'changed file')}"
        return f"nothing to run on {counted(changed, 'changed file')}"
    if all(entry.status == "skipped" for entry in result.subagents):
        return "every subagent was skipped, so nothing was checked"
    advisory = [entry for entry in result.subagents if entry.status not in SETTLED]
    state = f"only advisory failures are open, in {names_of(advisory)}" if advisory else "nothing is open"
    fixed = f"{counted(len(result.fixed_files), 'file')} fixed, and {state}" if result.fixed_files else state
    challenges = [challenge for entry in result.subagents for challenge in entry.challenges]
    if not challenges:
        return fixed
    if advisory or worst_challenge(challenges) == "not-made":
        return f"{fixed}; {_challenge_clauses(challenges)}"
    return _challenge_clauses(challenges)


def _challenge_clauses(challenges: Sequence[Challenge]) -> str:
    clauses = []
    for outcome, template in _CHALLENGE_CLAUSES.items():
        if alike := [challenge for challenge in challenges if challenge.result == outcome]:
            repairs = "the repair" if len(challenges) == 1 else counted(len(alike), "repair")
            tests = counted(sum(len(challenge.tests) for challenge in alike), "new test")
            clauses.append(template.format(repairs=repairs, tests=tests, was="was" if len(alike) == 1 else "were"))
    return "; ".join(clauses)


def remarks(result: RunResult) -> list[str]:
    """What stopped the run, what became of its fixes, why a challenge was not made, and what a goal has spent."""
    not_made = dict.fromkeys(
        f"The challenge of {names_of([entry])} was not made. {one_line(challenge.reason, 1_000)}"
        for entry in result.subagents
        for challenge in entry.challenges
        if challenge.result == "not-made"
    )
    return [text for text in (result.reason, result.delivery, *not_made, _goal_spending(result)) if text]


def cuts(result: RunResult) -> list[str]:
    """A sentence for each subagent that a budget or the time limit kept from some of its files."""
    sentences = []
    for entry in result.subagents:
        if entry.unjudged_files:
            judged = len(entry.files) - len(entry.unjudged_files)
            sentences.append(
                f"{names_of([entry])}: {judged:,} of {counted(len(entry.files), 'file')} judged. "
                "A budget or the time limit left the rest without a call."
            )
    return sentences


def _goal_spending(result: RunResult) -> str:
    used = result.goal_tokens
    if used is None:
        return ""
    if not result.goal_budget:
        return f"The goal has used {counted(used, 'token')}, and has no budget."
    return f"The goal has used {used:,} of its {result.goal_budget:,} tokens ({used * 100 // result.goal_budget}%)."


def audit_failed(result: RunResult) -> bool:
    return result.audit is not None and result.audit.status == "failed"


def evidence(result: RunResult) -> list[str]:
    """What a cross-check has shown, for a reviewer to read first."""
    return [one_line(line, 1_200) for line in result.audit.evidence] if result.audit else []


def audit_title(result: RunResult) -> str:
    """Such as "Audit failed: 2 tests removed, 1 skipped"; empty where there was none."""
    if result.audit is None:
        return ""
    if not result.audit_summary:
        return f"Audit {result.audit.status}"
    if result.audit.status == "passed":
        return f"Audit passed with warnings: {result.audit_summary}"
    return f"Audit {result.audit.status}: {result.audit_summary}"


def is_goal(result: RunResult) -> bool:
    """Whether this is a call of a goal, whose `reason` holds its own next step."""
    return bool(result.criteria) or result.exit_code == GOAL_UNFINISHED


def has_proposal(result: RunResult) -> bool:
    return any(entry.proposals for entry in result.subagents)


def fails_for_delivery(result: RunResult) -> bool:
    """Every loop converged, but the judged commit doesn't hold the fixes."""
    converged = not any(entry.fails_the_run for entry in result.subagents)
    return converged and result.status == "red" and bool(result.undelivered_files)


def unverified(result: RunResult) -> list[str]:
    """A sentence for each kind of green that rests on an agent's word alone."""
    if result.criteria:
        numbers = [str(number) for number, each in enumerate(result.criteria, 1) if each.met and not each.verified]
        return [f"Met on the agent's word alone: criterion {', '.join(numbers)}."] if numbers else []
    entries = [entry for entry in result.subagents if is_unverified(entry) and entry.required]
    if not entries:
        return []
    return [f"No check confirms the green of {names_of(entries)}. Add `verify` to have it checked."]


def is_unverified(entry: SubagentResult) -> bool:
    return entry.status in ("passed", "fixed") and not entry.verified


def status_label(entry: SubagentResult) -> str:
    marks = []
    if not entry.required:
        marks.append("advisory")
    if is_unverified(entry):
        marks.append("unverified")
    if entry.cached:
        marks.append("cached")
    if doubts := [finding for finding in entry.findings if is_doubt(finding)]:
        marks.append(counted(len(doubts), "doubt"))
    word = HAS_FINDINGS if entry.is_review_with_findings else entry.status
    return f"{word} ({', '.join(marks)})" if marks else word


def run_tone(result: RunResult) -> Tone:
    if result.exit_code and result.status == "red":
        return "bad"
    return "unsure" if result.exit_code or unverified(result) or doubts_of(result) else "good"


def tone(entry: SubagentResult) -> Tone:
    if entry.fails_the_run:
        return "bad"
    return "good" if entry.status in ("passed", "fixed") and entry.verified else "unsure"


def failing_first(entries: Sequence[SubagentResult]) -> list[SubagentResult]:
    return sorted(entries, key=lambda entry: (not entry.fails_the_run, entry.status in SETTLED))


def criterion_tone(criterion: CriterionResult) -> Tone:
    if not criterion.met:
        return "bad"
    return "good" if criterion.verified else "unsure"


def criterion_label(criterion: CriterionResult) -> str:
    if not criterion.met:
        return "not met"
    return "met, checked" if criterion.verified else "met, on the agent's word alone"


def round_label(played: RoundResult) -> str:
    counts = f"{counted(played.open_failures, 'open failure')}, {counted(played.changed_files, 'changed file')}"
    if played.review and not played.void:
        return counted(played.open_failures, "open finding")
    return f"void, {counts}" if played.void else counts


def usage(entries: Sequence[SubagentResult]) -> str:
    """What the agents cost and what the cache saved; empty when no agent was needed."""
    parts = []
    if calls := sum(entry.agent_calls for entry in entries):
        tokens = sum(entry.tokens for entry in entries)
        estimated = any(entry.tokens_estimated for entry in entries)
        parts.append(counted(calls, "agent call"))
        parts.append(token_count(tokens, estimated=estimated))
    parts.append(cost(entries))
    if saved := sum(entry.calls_saved for entry in entries):
        parts.append(f"the cache saved {counted(saved, 'agent call')}")
    return ", ".join(filter(None, parts))


def token_count(tokens: int, *, estimated: bool) -> str:
    return f"{counted(tokens, 'token')} (estimated)" if estimated else counted(tokens, "token")


def cost(entries: Sequence[SubagentResult]) -> str:
    """The agents' cost in dollars; empty where it is known of none."""
    total = sum(entry.cost or 0 for entry in entries)
    if not total:
        return ""
    amount = dollars(total)
    if any(entry.cost_estimated for entry in entries):
        amount += " (estimated)"
    if any(entry.agent_calls and entry.cost is None for entry in entries):
        return f"at least {amount}"
    return amount


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def names_of(entries: Sequence[SubagentResult]) -> str:
    return some_paths([f"`{one_line(entry.name, 80)}`" for entry in entries], 5)
