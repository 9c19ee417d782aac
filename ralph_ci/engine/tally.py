"""A job's loops, summed up as one entry of the report."""

import os
from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import SETTLED, WORST_FIRST, SubagentResult
from ralph_ci.core.text import head_and_tail, one_line, plain
from ralph_ci.core.verdict import Verdict
from ralph_ci.engine.loop import Job, Loop
from ralph_ci.system.masking import mask

MAX_CHECK_OUTPUT = 20_000
_NOT_FINISHED = Verdict("error", "The run stopped before this subagent was done.")


def verdict_of(job: Job, unfinished: Verdict = _NOT_FINISHED) -> Verdict:
    verdicts = [loop.verdict or unfinished for loop in job.loops]
    if job.overruled and (job.overruled.status != "skipped" or all(one.status in SETTLED for one in verdicts)):
        verdicts = [job.overruled]
    worst = min(verdicts, key=lambda verdict: WORST_FIRST.index(verdict.status), default=unfinished)
    return Verdict("fixed") if worst.status in SETTLED and job.edited else worst


def tally(job: Job, unfinished: Verdict = _NOT_FINISHED) -> SubagentResult:
    """`unfinished` is the verdict of a loop that has none."""
    session = job.session
    status, reason = verdict_of(job, unfinished)
    open_loops = [loop for loop in job.loops if not (loop.verdict and loop.verdict.status in SETTLED)]
    # One check can serve many batches, and counts once.
    outcomes = {
        id(outcome): (name, outcome) for loop in job.loops for name, outcome in loop.verification.outcomes
    }.values()
    failing = [(name, outcome) for name, outcome in outcomes if outcome.open_failures]
    lost_tests = dict.fromkeys(finding for loop in job.loops for finding in loop.verification.lost_tests)
    found = sum(outcome.open_failures for _, outcome in failing) + sum(one.level == "error" for one in lost_tests)
    last_turns = [loop.last for loop in open_loops if loop.last]
    claimed, violations = (
        sum(one.claim.open_failures for one in last_turns),
        sum(len(one.violations) for one in last_turns),
    )
    findings = [
        *(finding for _, outcome in outcomes for finding in outcome.findings),
        *(finding for loop in job.loops for finding in _agents_findings(loop)),
        *{**lost_tests, **job.remarks},
    ]
    output = "\n".join(f"[{name}]\n{outcome.output.strip()}\n" for name, outcome in failing)
    return SubagentResult(
        job.name,
        status,
        mask(plain(reason)),
        tuple(job.files),
        verified=job.verified,
        cached=job.calls == 0 and job.calls_saved > 0 and not any(one.unanswered for one in last_turns),
        open_failures=max(max(claimed, found) + violations, status not in SETTLED and _lacks_counts(open_loops)),
        changed_files=sum(loop.rounds[-1].changed_files for loop in open_loops if loop.rounds),
        agent_calls=job.calls,
        tokens=job.budget.used,
        findings=tuple(finding._replace(message=mask(plain(finding.message))) for finding in findings),
        rounds=tuple(job.rounds),
        required=job.subagent.required,
        check_failing=found > 0,
        check_output=head_and_tail(mask(plain(output)), MAX_CHECK_OUTPUT),
        fixed_files=tuple(sorted(job.edited & session.tree.fixes.keys())),
        tokens_estimated=job.tokens_estimated,
        cost=job.cost,
        calls_saved=job.calls_saved,
        seconds=round(job.seconds, 3),
    )


def _lacks_counts(open_loops: list[Loop]) -> int:
    """1 unless changed files alone explain why the loops are not green."""
    return int(not open_loops or any(not loop.rounds or loop.rounds[-1].open_failures for loop in open_loops))


def _agents_findings(loop: Loop) -> Iterator[Finding]:
    if loop.last is None:
        return
    claim = loop.last.claim
    for finding in claim.findings:
        yield finding._replace(path=_from_root(loop, finding.path), level="error" if claim.open_failures else "warning")
    if claim.open_failures > loop.verification.open_failures and not claim.findings and not claim.blocker:
        words = " ".join(line for line in loop.last.answer.splitlines() if "RALPH_LOOP_" not in line)
        said = one_line(words[-2_000:], 2_000)
        yield Finding(
            f"The agent reports {claim.open_failures} open, and names no place. {said}".strip(), source="agent"
        )


def _from_root(loop: Loop, path: str) -> str:
    root, workdir = loop.job.session.repo.root, loop.subagent.workdir
    if path.startswith(f"{root}/"):
        return path.removeprefix(f"{root}/")
    inside = os.path.normpath(os.path.join(workdir, path))
    return inside if path and workdir and os.path.lexists(root / inside) else path
