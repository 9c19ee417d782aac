"""The lines of the terminal's summary. The verdict and the next step come last, where a terminal leaves the eye."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.results import PAGE_FILE, PATCH_FILE, PROPOSAL_FILE, SETTLED, RunResult, SubagentResult, doubts_of
from ralph_ci.core.text import and_more, counted, head_and_tail, one_line, plain, printable_path
from ralph_ci.reports import advice, wording
from ralph_ci.reports.digest import MOST_WARNINGS, audit_lines
from ralph_ci.reports.exhibits import Exhibit, exhibits
from ralph_ci.reports.findings import Weighed, needs_output, weigh
from ralph_ci.reports.folder import Logs

_RED = "31"
_GREEN = "32"
_YELLOW = "33"
_BOLD = "1"
_DIM = "2"
_COLOURS = {"good": _GREEN, "unsure": _YELLOW, "bad": _RED}
_MOST_OPEN = 20
_LONGEST_OUTPUT = 2_000
_ONLY_FOR_GIT = ("diff --git ", "index ", "new file mode ")


class Line(NamedTuple):
    text: str = ""
    colour: str = ""
    """An ANSI code."""


def summary_lines(result: RunResult, folder: Path | None, *, quiet: bool) -> Iterator[Line]:
    """With `quiet`, only the verdict, what makes the run fail, and what concerns the run as a whole."""
    for paragraph in _paragraphs(result, quiet=quiet):
        if paragraph:
            yield from paragraph
            yield Line()
    yield Line(wording.headline(result), f"{_BOLD};{_RED if result.exit_code else _GREEN}")
    yield from map(Line, wording.cuts(result))
    yield from map(Line, wording.remarks(result))

    has_patch = folder is not None and Logs(folder).has_patch
    label = "Next:"
    for step in advice.next_steps(result, has_patch=has_patch):
        yield Line(f"{label:9}{step}")
        label = ""
    usage = wording.usage(result.subagents)
    if usage and not quiet:
        yield Line(f"Agents:  {usage}")
    if folder and has_patch:
        yield Line(f"Patch:   {_from_here(folder / PATCH_FILE)}")
    if folder and wording.has_proposal(result):
        yield Line(f"Tests:   {_from_here(folder / PROPOSAL_FILE)}")
    if folder:
        yield Line(f"Report:  {_from_here(folder / PAGE_FILE)}")


def _paragraphs(result: RunResult, *, quiet: bool) -> Iterator[list[Line]]:
    """What stands above the verdict. A paragraph may be empty."""
    if not quiet:
        yield list(_table(result.subagents))
    for entry in result.subagents:
        if entry.required or not quiet:
            yield list(_what_is_open(entry))
    yield from (list(_exhibit(exhibit)) for exhibit in exhibits(result))
    if wording.audit_failed(result) or not quiet:
        yield list(_evidence(result))
        yield list(_audit(result))
    yield list(_criteria(result))
    yield list(_warnings(result, () if quiet else result.subagents))
    yield list(_doubts(result))


def _table(entries: Sequence[SubagentResult]) -> Iterator[Line]:
    names = [one_line(entry.name, 40) for entry in entries]
    labels = [wording.status_label(entry) for entry in entries]
    name_width = max(map(len, names), default=0)
    label_width = max(map(len, labels), default=0)
    for entry, name, label in zip(entries, names, labels, strict=True):
        yield Line(f"{name:{name_width}}  {label:{label_width}}  {_details(entry)}", _COLOURS[wording.tone(entry)])


def _details(entry: SubagentResult) -> str:
    if entry.status == "skipped":
        return one_line(entry.reason)
    facts = []
    if entry.open_failures:
        facts.append(f"{entry.open_failures:,} open")
    facts.append(counted(len(entry.files), "file"))
    if entry.fixed_files:
        facts.append(f"{len(entry.fixed_files):,} changed")
    batches = len({played.loop for played in entry.rounds})
    facts.append(f"{batches:,} batches" if entry.review and batches > 1 else counted(len(entry.rounds), "round"))
    if usage := wording.usage([entry]):
        facts.append(usage)
    facts.append(wording.duration(entry.seconds))
    return ", ".join(facts)


def _what_is_open(entry: SubagentResult) -> Iterator[Line]:
    if entry.status in SETTLED:
        return
    yield Line(one_line(f"{entry.name}: {wording.status_label(entry)}. {entry.reason}", 2_500), _BOLD)
    still_open = [item for item in weigh(entry) if item.is_open]
    yield from _listed([one_line(str(item), 400) for item in still_open[:_MOST_OPEN]], len(still_open))
    if entry.review and entry.explanation:
        yield Line(f"  The reviewer says: {one_line(entry.explanation, 1_000)}")
    if entry.check_output and needs_output(still_open):
        output = head_and_tail(plain(entry.check_output).strip(), _LONGEST_OUTPUT)
        yield from (Line(f"  | {line}", _DIM) for line in output.split("\n"))


def _evidence(result: RunResult) -> Iterator[Line]:
    if lines := wording.evidence(result):
        yield Line(wording.EVIDENCE_TITLE, _BOLD)
        yield from _listed(lines, len(lines))


def _exhibit(exhibit: Exhibit) -> Iterator[Line]:
    yield Line(one_line(exhibit.title, 1_000), _BOLD)
    for label, text, kind in exhibit.parts:
        if kind == "prose":
            yield Line(f"  {label}: {one_line(text, 1_000)}")
            continue
        yield Line(f"  {label}:")
        lines = head_and_tail(plain(text).strip(), _LONGEST_OUTPUT).split("\n")
        yield from (Line(f"  | {line}", _DIM) for line in lines if not line.startswith(_ONLY_FOR_GIT))


def _audit(result: RunResult) -> Iterator[Line]:
    errors, warnings = audit_lines(result)
    if not errors and not warnings:
        return
    yield Line(one_line(wording.audit_title(result), 1_000), _BOLD)
    for lines, most in ((errors, _MOST_OPEN), (warnings, MOST_WARNINGS)):
        yield from _listed([one_line(f"{item.finding.level}: {item}", 700) for item in lines[:most]], len(lines))


def _criteria(result: RunResult) -> Iterator[Line]:
    for number, criterion in enumerate(result.criteria, 1):
        text = f"{number}. [{wording.criterion_label(criterion)}] {one_line(criterion.text)}"
        yield Line(text, _COLOURS[wording.criterion_tone(criterion)])


def _doubts(result: RunResult) -> Iterator[Line]:
    if doubts := doubts_of(result):
        yield Line(wording.DOUBTS_TITLE, _YELLOW)
        yield from _listed([one_line(str(doubt), 400) for doubt in doubts[:_MOST_OPEN]], len(doubts))


def _warnings(result: RunResult, entries: Sequence[SubagentResult]) -> Iterator[Line]:
    findings = [item for entry in entries for item in weigh(entry) if item.is_aside]
    # What the loop and the guards noticed comes before what may be thousands of baselined findings.
    findings.sort(key=lambda item: item.finding.source in ("check", "agent"))
    general = [one_line(text, 1_000) for text in (*wording.unverified(result), *result.notices)]
    if general or findings:
        yield Line("Warnings", _YELLOW)
        yield from _listed([*general, *map(_warning, findings[:MOST_WARNINGS])], len(general) + len(findings))


def _warning(item: Weighed) -> str:
    mark = "(put back) " if item.weight == "mended" else ""
    return one_line(f"{item.subagent}: {mark}{item}", 400)


def _listed(shown: Sequence[str], total: int) -> Iterator[Line]:
    yield from (Line(f"  {text}") for text in shown)
    yield from (Line(f"  {rest}", _DIM) for rest in and_more(total - len(shown), "the report"))


def _from_here(path: Path) -> str:
    try:
        return printable_path(str(path.relative_to(Path.cwd())))
    except (ValueError, OSError):
        return printable_path(str(path))
