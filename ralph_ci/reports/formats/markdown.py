"""`summary.md`, for a job's summary page and a request's comment."""

from collections.abc import Iterator, Sequence

from ralph_ci.core.credits import Credit, credits_for
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import PAGE_FILE, SETTLED, CriterionResult, RunResult, SubagentResult, doubts_of
from ralph_ci.core.text import and_more, counted, fenced, head_and_tail, plain, some_paths
from ralph_ci.reports import advice, wording
from ralph_ci.reports.digest import MOST_WARNINGS, audit_lines
from ralph_ci.reports.exhibits import Exhibit, exhibits
from ralph_ci.reports.findings import Weighed, fitting, weigh
from ralph_ci.reports.folder import Logs
from ralph_ci.reports.formats.markdown_text import code, prose

LARGEST = 50_000
"""In bytes. With room to spare, that fits GitHub's comment of 65,536 characters."""
_MOST_LISTED = 30
_MOST_ROWS = 100
_MOST_CREDITS_IN_A_NOTE = 3
_MOST_MENDED = 3


def render(result: RunResult, logs: Logs, fix_step: str = "") -> bytes:
    """`fix_step` says how to take the fixes, where a comment offers a better way than the patch."""
    kept = []
    room = LARGEST - 200
    for block in filter(None, _blocks(result, logs, fix_step)):
        room -= len(block.encode()) + 2
        if room < 0:
            kept.append(f"This summary is cut short here. `{PAGE_FILE}` in the run's folder has the rest.")
            break
        kept.append(block)
    return ("\n\n".join(kept) + "\n").encode()


def suggestion_note(result: RunResult, path: str) -> str:
    """Who fixed `path`, and why."""
    credits = credits_for(result.subagents, [path])[:_MOST_CREDITS_IN_A_NOTE]
    return _bullets([_credit(credit) for credit in credits])


def _blocks(result: RunResult, logs: Logs, fix_step: str) -> Iterator[str]:
    yield f"## {_sign(result)} ralph-ci · {prose(wording.headline(result))}"
    yield from map(prose, wording.remarks(result))
    if evidence := wording.evidence(result):
        yield f"**{wording.EVIDENCE_TITLE}**"
        yield _bullets([prose(line) for line in evidence])
    if doubts := doubts_of(result):
        yield f"**{wording.DOUBTS_TITLE}**"
        yield _listing([Weighed(doubt, "warning", "") for doubt in doubts])
    if steps := advice.next_steps(result, has_patch=logs.has_patch, fix_step=fix_step):
        yield "**What to do**"
        yield _bullets([prose(step) for step in steps])
    for exhibit in exhibits(result):
        yield from _exhibit(exhibit)
    yield _bullets([_criterion(criterion) for criterion in result.criteria])
    yield from _audit(result)
    yield _table(result.subagents)
    yield _bullets([prose(cut) for cut in wording.cuts(result)])
    yield _bullets([prose(note) for note in (*wording.unverified(result), *result.notices)])
    for entry in wording.failing_first(result.subagents):
        yield from _section(entry)
    if result.fixed_files:
        author = "the goal" if wording.is_goal(result) else "this run"
        yield f"**Changed by {author}:** {code(some_paths(result.fixed_files, _MOST_LISTED), 3_000)}"
        yield from _credits(result)
    yield _footer(result)


def _sign(result: RunResult) -> str:
    if result.exit_code == 0:
        return "✅"
    return "❌" if result.status == "red" else "⚠️"


def _exhibit(exhibit: Exhibit) -> Iterator[str]:
    yield f"### {prose(exhibit.title)}"
    for label, text, kind in exhibit.parts:
        if kind == "prose":
            yield f"**{label}:** {prose(text)}"
        else:
            yield f"**{label}**\n\n{fenced(head_and_tail(plain(text), 6_000), kind)}"


def _criterion(criterion: CriterionResult) -> str:
    line = f"**{wording.criterion_label(criterion)}**: {prose(criterion.text)}"
    if criterion.evidence:
        line += f" — {prose(criterion.evidence, 500)}"
    return line


def _footer(result: RunResult) -> str:
    facts = [f"Exit code {result.exit_code}", prose(result.trigger, 40)]
    if result.shard:
        facts.append(f"shard {code(result.shard, 20)}")
    facts += [
        counted(len(result.changed_files), "file"),
        wording.usage(result.subagents),
        wording.duration(result.seconds),
        f"logs and diffs are in `{PAGE_FILE}`",
    ]
    return f"<sub>{' · '.join(filter(None, facts))}</sub>"


def _table(entries: Sequence[SubagentResult]) -> str:
    if not entries:
        return ""
    rows = ["| Subagent | Status | Files | Open | Changed | Rounds | Tokens |", "|---|---|--:|--:|--:|--:|--:|"]
    rows += [_table_row(entry) for entry in wording.failing_first(entries)[:_MOST_ROWS]]
    rows += [f"| {rest} |" for rest in and_more(len(entries) - _MOST_ROWS)]
    return "\n".join(rows)


def _table_row(entry: SubagentResult) -> str:
    name = code(entry.name.replace("|", "¦"), 80)  # a bar ends a cell even in a code span
    counts = (len(entry.files), entry.open_failures, len(entry.fixed_files), len(entry.rounds))
    tokens = f"{entry.tokens:,} (estimated)" if entry.tokens_estimated else f"{entry.tokens:,}"
    cells = [name, wording.status_label(entry), *(f"{count:,}" for count in counts), tokens]
    return f"| {' | '.join(cells)} |"


def _audit(result: RunResult) -> Iterator[str]:
    errors, warnings = audit_lines(result)
    if not errors and not warnings:
        return
    yield f"### {prose(wording.audit_title(result))}"
    yield _listing(errors)
    listed = _listing(warnings, MOST_WARNINGS)
    yield _folded(counted(len(warnings), "warning"), listed) if errors and warnings else listed


def _section(entry: SubagentResult) -> Iterator[str]:
    findings = [item for item in weigh(entry) if item.is_open or item.is_aside]  # doubts stand under the verdict
    explains_a_skip = entry.status == "skipped" and bool(entry.reason)
    review = entry.explanation if entry.review else ""
    if entry.status in SETTLED and not (findings or explains_a_skip or review):
        return
    yield f"### {code(entry.name, 80)}: {wording.status_label(entry)}"
    yield prose(entry.reason)
    yield _listing([item for item in findings if item.is_open])
    if review:
        yield f"**The reviewer says:** {prose(review, 2_000)}"
    if entry.check_output and entry.status not in SETTLED:
        yield _folded("What the checks printed", fenced(head_and_tail(plain(entry.check_output), 4_000), "text"))
    if others := [item for item in findings if not item.is_open]:
        yield _folded(counted(len(others), "warning"), _listing(others))


def _listing(findings: Sequence[Weighed], most: int = _MOST_LISTED) -> str:
    items = []
    for item in fitting(findings, count=most, characters=10_000):
        line = _finding(item.finding._replace(message=item.message))
        items.append(f"(put back) {line}" if item.weight == "mended" else line)
    return _bullets(items + and_more(len(findings) - len(items), f"`{PAGE_FILE}`"))


def _finding(finding: Finding) -> str:
    parts = [code(finding.place)] if finding.path else []
    rest = finding.text
    if finding.test:  # its name, with which the message starts, is set as code
        parts.append(code(finding.test[-1]))
        rest = rest.removeprefix(f"{finding.test[-1]} ")
    return " ".join([*parts, prose(rest, 700 if finding.edit else 400)])


def _credits(result: RunResult) -> Iterator[str]:
    credits = credits_for(result.subagents, result.fixed_files)
    # A block each, so that a summary that is cut short keeps the first.
    for credit in credits[:_MOST_LISTED]:
        yield f"- {_credit(credit)}"
    for rest in and_more(len(credits) - _MOST_LISTED, f"`{PAGE_FILE}`"):
        yield f"- {rest}"


def _credit(credit: Credit) -> str:
    lines = [f"{code(credit.subagent, 80)}: **{credit.author}** changed {code(some_paths(credit.files, 5), 500)}"]
    lines += [f"  - What failed: {_finding(failure)}" for failure in credit.mended[:_MOST_MENDED]]
    lines += [f"  - New test: {code(name)}" for name in credit.tests[:_MOST_MENDED]]
    if credit.explanation:
        lines.append(f"  - The agent says: {prose(credit.explanation, 700)}")
    return "\n".join(lines)


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
