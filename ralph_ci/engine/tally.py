"""A job's loops, summed up as one entry of the report."""

from collections.abc import Collection, Iterable, Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import LONGEST_REVIEW, account_of
from ralph_ci.core.results import SETTLED, WORST_FIRST, Repair, SubagentResult, worst_challenge
from ralph_ci.core.text import head_and_tail, one_line, plain
from ralph_ci.core.verdict import Verdict
from ralph_ci.engine.loop import Job, Loop
from ralph_ci.engine.session import Session
from ralph_ci.engine.verify.verification import Verification

MAX_CHECK_OUTPUT = 20_000
_LONGEST_QUOTE = 2_000
_LONGEST_EXPLANATION = 2_000
NOT_FINISHED = Verdict("error", "The run stopped before it was done.")


def verdict_of(job: Job, unfinished: Verdict = NOT_FINISHED) -> Verdict:
    """The worst of its loops' verdicts. `unfinished` stands for that of a loop that has none."""
    verdicts = [loop.verdict or unfinished for loop in job.loops]
    if job.overruled:
        # Being skipped in a later pass doesn't hide what an earlier one left open.
        hides_a_failure = job.overruled.status == "skipped" and any(
            verdict.status not in SETTLED for verdict in verdicts
        )
        if not hides_a_failure:
            verdicts = [job.overruled]
    worst = min(verdicts, key=lambda verdict: WORST_FIRST.index(verdict.status), default=unfinished)
    if worst.status in SETTLED and job.edited:
        return Verdict("fixed")
    return worst


def unconverged_files(jobs: Sequence[Job]) -> set[str]:
    """The files whose edits belong to a loop that didn't end green. They are never committed or pushed."""
    files: set[str] = set()
    for job in jobs:
        open_loops = [loop for loop in job.loops if not loop.settled]
        if job.overruled or (open_loops and not job.subagent.per_file):
            files.update(job.edited)
        for loop in open_loops:
            files.update(loop.edits.keys() - loop.green_files)
            # The loop may have taken the place of one that edited these files in an earlier pass.
            files.update(job.edited.intersection(loop.files) - loop.green_files)
    return files


def tally(job: Job, session: Session, unfinished: Verdict = NOT_FINISHED) -> SubagentResult:
    """The job's entry in the report. `unfinished` stands for the verdict of a loop that has none."""
    usage = session.budgets.usage_of(job.subagent)
    check_warnings = session.verifier.warnings_for(job.subagent)
    verdict = verdict_of(job, unfinished)
    open_loops = [loop for loop in job.loops if not loop.settled]
    checks = Verification.joined([loop.verification for loop in job.loops])
    findings = checks.findings
    for loop in job.loops:
        findings.extend(_agents_findings(loop))
    findings.extend(dict.fromkeys([*checks.lost_tests, *job.remarks, *check_warnings]))
    for path in sorted(job.doubts.keys() & session.tree.fixes.keys()):
        findings.extend(job.doubts[path])
    findings.extend(session.budgets.warnings_for(job.subagent))
    repairs = _lasting_repairs(job.repairs, session.tree.fixes)
    output = "\n".join(f"[{result.name}]\n{result.outcome.output.strip()}\n" for result in checks.failing)
    is_review = job.subagent.review_only and job.subagent.agent is not None
    was_denied_a_call = any(loop.last.call.unanswered for loop in open_loops if loop.last)
    return SubagentResult(
        name=job.name,
        status=verdict.status,
        reason=plain(_reason(job, verdict, open_loops)),
        files=job.files,
        verified=job.verified,
        cached=usage.calls == 0 and job.calls_saved > 0 and not was_denied_a_call,
        open_failures=_open_failures(verdict, open_loops, checks),
        changed_files=sum(loop.rounds[-1].changed_files for loop in open_loops if loop.rounds),
        agent_calls=usage.calls,
        tokens=usage.tokens,
        findings=tuple(finding._replace(message=plain(finding.message)) for finding in findings),
        rounds=tuple(job.rounds),
        required=job.subagent.required,
        check_failing=checks.open_failures > 0,
        check_output=head_and_tail(plain(output), MAX_CHECK_OUTPUT),
        fixed_files=tuple(sorted(job.edited & session.tree.fixes.keys())),
        tokens_estimated=usage.tokens_estimated,
        cost=usage.cost,
        cost_estimated=usage.cost_estimated,
        unjudged_files=tuple(sorted(path for loop in open_loops if loop.is_unjudged for path in loop.files)),
        repairs=repairs,
        explanation=explanation_of(_reviews(job) if is_review else (repair.explanation for repair in repairs)),
        review=is_review,
        challenge=worst_challenge(job.challenges),
        challenges=tuple(job.challenges),
        proposals=tuple(job.proposals),
        calls_saved=job.calls_saved,
        seconds=round(job.seconds, 3),
    )


def _lasting_repairs(repairs: Sequence[Repair], fixed_files: Collection[str]) -> tuple[Repair, ...]:
    """Without the files that later edits have put back as they were."""
    lasting = []
    for repair in repairs:
        if files := tuple(path for path in repair.files if path in fixed_files):
            lasting.append(repair._replace(files=files))
    return tuple(lasting)


def explanation_of(accounts: Iterable[str]) -> str:
    return one_line(" ".join(dict.fromkeys(accounts)), _LONGEST_EXPLANATION)


def _reviews(job: Job) -> list[str]:
    """The reviewer's accounts, first those of the batches with findings."""
    last_rounds = [loop.last for loop in sorted(job.loops, key=lambda loop: loop.settled) if loop.last]
    calls = [record.call for record in last_rounds if record.answered or record.call.cached]
    return [account_of(call.answer, LONGEST_REVIEW) for call in calls]


def _reason(job: Job, verdict: Verdict, open_loops: Sequence[Loop]) -> str:
    """With what the loops' own reasons leave out: whose failures they count, and that there are other batches."""
    if broken := dict.fromkeys(f"`{breakage.subagent}`" for loop in open_loops for breakage in loop.breakages):
        return f"Its edits broke {', '.join(broken)}. {verdict.reason}"
    counts = verdict.status in ("stalled", "exhausted") and not job.subagent.review_only
    if counts and len(open_loops) > 1 and any(loop.has_called for loop in open_loops):
        return f"{len(open_loops):,} of {len(job.loops):,} batches did not end green. In one of them: {verdict.reason}"
    return verdict.reason


def _open_failures(verdict: Verdict, open_loops: Sequence[Loop], checks: Verification) -> int:
    last_rounds = [loop.last for loop in open_loops if loop.last]
    claimed = sum(record.call.claim.open_failures for record in last_rounds)
    violations = sum(len(record.violations) for record in last_rounds)
    # What its edits broke is counted where it was found, though the agent is told to count it too.
    elsewhere = sum(breakage.result.outcome.open_failures for loop in open_loops for breakage in loop.breakages)
    count = max(claimed - elsewhere, checks.open_failures) + violations
    if count or elsewhere or verdict.status in SETTLED:
        return count
    # A job that isn't green has one open failure at least, unless changed files alone explain it.
    if open_loops and all(loop.rounds and not loop.rounds[-1].open_failures for loop in open_loops):
        return 0
    return 1


def _agents_findings(loop: Loop) -> list[Finding]:
    """What the loop's last answer reports. With a count of 0, that is only warnings."""
    if loop.last is None:
        return []
    call = loop.last.call
    claim = call.claim
    findings = [finding if claim.open_failures else finding._replace(level="warning") for finding in claim.findings]
    is_unexplained = claim.open_failures > loop.verification.open_failures and not claim.blocker
    if is_unexplained and not findings:
        words = " ".join(line for line in call.answer.splitlines() if "RALPH_LOOP_" not in line)
        quote = one_line(words[-_LONGEST_QUOTE:], _LONGEST_QUOTE)
        message = f"The agent reports {claim.open_failures} open, and names no place. {quote}"
        findings.append(Finding(message.strip(), source="agent"))
    return [*findings, *claim.notes]
