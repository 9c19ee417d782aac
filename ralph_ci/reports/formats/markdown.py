"""`summary.md`, for a job's summary page and a request's comment."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.core.doubts import doubts_of
from ralph_ci.core.results import SETTLED, CriterionResult, RunResult, SubagentResult
from ralph_ci.core.text import counted, fenced, head_and_tail, one_line, plain, some_paths
from ralph_ci.reports import wording
from ralph_ci.reports.findings import Weighed, fitting, weigh, weigh_audit
from ralph_ci.reports.folder import PAGE_FILE, Logs

LARGEST = 50_000
"""In bytes. With room to spare, that fits GitHub's comment of 65,536 characters."""
_MOST_LISTED = 30
_MOST_ROWS = 100

# A word that no host reads as markup: a number such as 1,200, 5% or 0.3s, or letters and digits such as "doesn't" or
# "built-in". Brackets, quotes and punctuation may stand around it.
_NUMBER = r"[0-9]+(?:[.,][0-9]+)*[%s]?"
_LETTERS = r"[^\W_]+(?:['-][^\W\d_]+)*"
_WORD = rf"""[("']*(?:{_NUMBER}|{_LETTERS})[)"'.,:;?!]*(?!\S)"""
# A code span as its writer meant it, with the punctuation around it.
_SPAN = r"(?P<before>\(?)`(?P<code>[^`]+)`(?P<after>[).,:;?!]*)(?!\S)"
# Anything else, up to the next code span or the next word that starts with a letter.
_OTHER = rf"\S+(?: (?!\(?`|(?![0-9]){_WORD})\S+)*"
_PIECE = rf"{_SPAN}|(?P<word>{_WORD})|{_OTHER}"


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
    yield f"## {_sign(result)} ralph-ci · {_text(wording.headline(result))}"
    yield from map(_text, wording.remarks(result))
    if doubts := doubts_of(result):
        yield f"**{wording.DOUBTS_TITLE}**"
        yield _listing([Weighed(doubt, "warning", "") for doubt in doubts])
    if steps := wording.next_steps(result, has_patch=logs.has_patch):
        yield "**What to do**"
        yield _bullets([_text(step) for step in steps])
    yield _bullets([_criterion(criterion) for criterion in result.criteria])
    yield from _audit(result)
    yield _table(result.subagents)
    yield _bullets([_text(note) for note in (*wording.unverified(result), *result.notices)])
    for entry in wording.failing_first(result.subagents):
        yield from _section(entry)
    if result.fixed_files:
        yield f"**Changed by this run:** {_code(some_paths(result.fixed_files, _MOST_LISTED), 3_000)}"
    yield _footer(result)


def _sign(result: RunResult) -> str:
    if result.exit_code == 0:
        return "✅"
    if result.status == "red":
        return "❌"
    return "⚠️"


def _criterion(criterion: CriterionResult) -> str:
    line = f"**{wording.criterion_label(criterion)}**: {_text(criterion.text)}"
    if criterion.evidence:
        line += f" — {_text(criterion.evidence, 500)}"
    return line


def _footer(result: RunResult) -> str:
    facts = [f"Exit code {result.exit_code}", _text(result.trigger, 40)]
    if result.shard:
        facts.append(f"shard {_code(result.shard, 20)}")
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
    if len(entries) > _MOST_ROWS:
        rows.append(f"| and {len(entries) - _MOST_ROWS:,} more |")
    return "\n".join(rows)


def _table_row(entry: SubagentResult) -> str:
    name = _code(entry.name.replace("|", "¦"), 80)  # a bar ends a cell even in a code span
    counts = (len(entry.files), entry.open_failures, len(entry.fixed_files), len(entry.rounds))
    tokens = f"{entry.tokens:,}"
    if entry.tokens_estimated:
        tokens += " (estimated)"
    cells = [name, wording.status_label(entry), *(f"{count:,}" for count in counts), tokens]
    return f"| {' | '.join(cells)} |"


def _audit(result: RunResult) -> Iterator[str]:
    findings = weigh_audit(result)
    if not findings:
        return
    yield f"### {_text(wording.audit_title(result))}"
    errors = [item for item in findings if item.is_open]
    warnings = [item for item in findings if not item.is_open]
    yield _listing(errors)
    if errors and warnings:
        yield _folded(counted(len(warnings), "warning"), _listing(warnings))
    else:
        yield _listing(warnings)


def _section(entry: SubagentResult) -> Iterator[str]:
    findings = [item for item in weigh(entry) if item.is_open or item.is_aside]  # doubts stand under the verdict
    explains_a_skip = entry.status == "skipped" and bool(entry.reason)
    if entry.status in SETTLED and not findings and not explains_a_skip:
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
        line = _text(item.message, 400)
        if item.finding.path:
            line = f"{_code(item.finding.place)} {line}"
        if item.weight == "mended":
            line = f"(put back) {line}"
        items.append(line)
    if len(findings) > len(items):
        items.append(f"and {len(findings) - len(items):,} more, in `{PAGE_FILE}`")
    return _bullets(items)


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _text(text: str, limit: int = 2_500) -> str:
    """Foreign text, with all but plain words in code spans: no escape stops a mention, a link or a quick action."""

    def quote(piece: re.Match[str]) -> str:
        if piece["code"] and piece["code"].strip():
            return piece["before"] + _code(piece["code"], limit) + piece["after"]
        if piece["word"]:
            return piece["word"]
        quoted = piece[0].rstrip(".,:;") or piece[0]
        punctuation = piece[0].removeprefix(quoted)
        return _code(quoted, limit) + punctuation

    line = one_line(text, limit)
    # A green commit has only plain words, and so never pays for compiling the pattern.
    if all(word.rstrip(".,:").isalpha() for word in line.split()):
        return line
    return re.sub(_PIECE, quote, line)


def _code(text: str, limit: int = 300) -> str:
    """A code span that no backtick in `text` can end."""
    line = one_line(text, limit) or "?"
    if "`" not in line:
        return f"`{line}`"
    longest_run = max(len(run) for run in re.findall("`+", line))
    ticks = "`" * (longest_run + 1)
    return f"{ticks} {line} {ticks}"
