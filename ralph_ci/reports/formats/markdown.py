"""`summary.md`, for a job's summary page and a request's comment."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.core.results import SETTLED, RunResult, SubagentResult
from ralph_ci.core.text import counted, fenced, head_and_tail, one_line, plain, some_paths
from ralph_ci.reports import wording
from ralph_ci.reports.findings import Weighed, fitting, weigh
from ralph_ci.reports.folder import PAGE_FILE, Logs

LARGEST = 50_000
"""In bytes. With room to spare, that fits GitHub's comment of 65,536 characters."""
_MOST_LISTED = 30
_MOST_ROWS = 100
_WORD = r"""[("']*(?:[0-9]+(?:[.,][0-9]+)*[%s]?|[^\W_]+(?:['-][^\W\d_]+)*)[)"'.,:;?!]*(?!\S)"""
_SPAN = r"(\(?)`([^`]+)`([).,:;?!]*)(?!\S)"
# A code span as its writer meant it; or a plain word; or all up to the next word that starts with a letter.
_PIECE = rf"{_SPAN}|({_WORD})|\S+(?: (?!\(?`|(?![0-9]){_WORD})\S+)*"


def render(result: RunResult, logs: Logs) -> bytes:
    kept = []
    room = LARGEST - 200
    for block in filter(None, _blocks(result, logs)):
        room -= len(block.encode()) + 2
        if room < 0:
            kept.append(f"This summary is cut short here. `{PAGE_FILE}` in the run's folder has the rest.")
            break
        kept.append(block)
    return ("\n\n".join(kept) + "\n").encode()


def _blocks(result: RunResult, logs: Logs) -> Iterator[str]:
    if result.exit_code == 0:
        sign = "✅"
    else:
        sign = "⚠️"
        if result.status == "red":
            sign = "❌"
    yield f"## {sign} ralph-ci · {_text(wording.headline(result))}"
    yield from map(_text, wording.remarks(result))
    if steps := wording.next_steps(result, has_patch=logs.has_patch):
        yield "**What to do**"
        yield _bullets([_text(step) for step in steps])
    yield _bullets(
        [
            f"**{wording.criterion_label(criterion)}**: {_text(criterion.text)}"
            + (f" — {_text(criterion.evidence, 500)}" if criterion.evidence else "")
            for criterion in result.criteria
        ]
    )
    yield _table(result.subagents)
    yield _bullets([_text(note) for note in (*wording.unverified(result), *result.notices)])
    for entry in wording.failing_first(result.subagents):
        yield from _section(entry)
    if result.fixed_files:
        yield f"**Changed by this run:** {_code(some_paths(result.fixed_files, _MOST_LISTED), 3_000)}"
    facts = [
        f"Exit code {result.exit_code}",
        _text(result.trigger, 40),
        f"shard {_code(result.shard, 20)}" if result.shard else "",
        counted(len(result.changed_files), "file"),
        wording.usage(result.subagents),
        wording.duration(result.seconds),
        f"logs and diffs are in `{PAGE_FILE}`",
    ]
    yield f"<sub>{' · '.join(filter(None, facts))}</sub>"


def _table(entries: Sequence[SubagentResult]) -> str:
    rows = ["| Subagent | Status | Files | Open | Changed | Rounds | Tokens |", "|---|---|--:|--:|--:|--:|--:|"]
    for entry in wording.failing_first(entries)[:_MOST_ROWS]:
        counts = (len(entry.files), entry.open_failures, len(entry.fixed_files), len(entry.rounds), entry.tokens)
        name = _code(entry.name.replace("|", "¦"), 80)  # a bar ends a cell even in a code span
        cells = [name, wording.status_label(entry), *(f"{count:,}" for count in counts)]
        rows.append(f"| {' | '.join(cells)}{' (estimated)' if entry.tokens_estimated else ''} |")
    if len(entries) > _MOST_ROWS:
        rows.append(f"| and {len(entries) - _MOST_ROWS:,} more |")
    if not entries:
        return ""
    return "\n".join(rows)


def _section(entry: SubagentResult) -> Iterator[str]:
    findings = weigh(entry)
    if entry.status in SETTLED and not findings and not (entry.status == "skipped" and entry.reason):
        return
    yield f"### {_code(entry.name, 80)}: {wording.status_label(entry)}"
    yield _text(entry.reason)
    yield _listing([item for item in findings if item.is_open])
    if entry.check_output and entry.status not in SETTLED:
        yield _folded("What the checks printed", fenced(head_and_tail(plain(entry.check_output), 4_000), "text"))
    if others := [item for item in findings if not item.is_open]:
        yield _folded(counted(len(others), "warning"), _listing(others))


def _listing(findings: Sequence[Weighed]) -> str:
    items = []
    for item in fitting(findings, count=_MOST_LISTED, characters=10_000):
        place = ""
        if item.finding.path:
            place = f"{_code(item.finding.place)} "
        items.append(f"{'(put back) ' if item.weight == 'mended' else ''}{place}{_text(item.message, 400)}")
    if len(findings) > len(items):
        items.append(f"and {len(findings) - len(items):,} more, in `{PAGE_FILE}`")
    return _bullets(items)


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _text(text: str, limit: int = 2_500) -> str:
    """Foreign text, with all but plain words in code spans: no escape stops a mention, a link or a quick action."""

    def piece(found: re.Match[str]) -> str:
        if found[2] and found[2].strip():
            return f"{found[1]}{_code(found[2], limit)}{found[3]}"
        if found[4]:
            return found[0]
        word = found[0].rstrip(".,:;") or found[0]
        return _code(word, limit) + found[0][len(word) :]

    line = one_line(text, limit)
    # A green commit has only plain words, and so never pays for compiling the pattern.
    if all(word.rstrip(".,:").isalpha() for word in line.split()):
        return line
    return re.sub(_PIECE, piece, line)


def _code(text: str, limit: int = 300) -> str:
    line = one_line(text, limit) or "?"
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", line))])
    if "`" in line:
        return f"{ticks} {line} {ticks}"
    return f"`{line}`"
