"""The lines of the terminal's summary. The verdict and the next step come last, where a terminal leaves the eye."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.results import SETTLED, RunResult, SubagentResult
from ralph_ci.core.text import counted, head_and_tail, one_line, plain, printable_path
from ralph_ci.reports import wording
from ralph_ci.reports.findings import Weighed, needs_output, weigh
from ralph_ci.reports.folder import PAGE_FILE, PATCH_FILE, Logs

_RED = "31"
_GREEN = "32"
_YELLOW = "33"
_BOLD = "1"
_DIM = "2"
_COLOURS = {"good": _GREEN, "unsure": _YELLOW, "bad": _RED}
_MOST_OPEN = 20
_MOST_WARNINGS = 10
_LONGEST_OUTPUT = 2_000


class Line(NamedTuple):
    text: str = ""
    colour: str = ""
    """An ANSI code."""


def summary_lines(result: RunResult, folder: Path | None, *, quiet: bool) -> Iterator[Line]:
    """With `quiet`, only the verdict, what makes the run fail, and what concerns the run as a whole."""
    has_patch = folder is not None and Logs(folder).has_patch
    paragraphs = [
        [] if quiet else list(_table(result.subagents)),
        *(list(_what_is_open(entry)) for entry in result.subagents if entry.required or not quiet),
        list(_criteria(result)),
        list(_warnings(result, () if quiet else result.subagents)),
    ]
    for paragraph in filter(None, paragraphs):
        yield from (*paragraph, Line())
    yield Line(wording.headline(result), f"{_BOLD};{_RED if result.exit_code else _GREEN}")
    yield from map(Line, wording.remarks(result))
    for index, step in enumerate(wording.next_steps(result, has_patch=has_patch)):
        yield Line(f"{'' if index else 'Next:':9}{step}")
    if not quiet and (usage := wording.usage(result.subagents)):
        yield Line(f"Agents:  {usage}")
    if folder and has_patch:
        yield Line(f"Patch:   {_from_here(folder / PATCH_FILE)}")
    if folder:
        yield Line(f"Report:  {_from_here(folder / PAGE_FILE)}")


def _table(entries: Sequence[SubagentResult]) -> Iterator[Line]:
    names = [one_line(entry.name, 40) for entry in entries]
    labels = [wording.status_label(entry) for entry in entries]
    name_width, label_width = (max(map(len, column), default=0) for column in (names, labels))
    for entry, name, label in zip(entries, names, labels, strict=True):
        facts = [
            f"{entry.open_failures:,} open" if entry.open_failures else "",
            counted(len(entry.files), "file"),
            f"{len(entry.fixed_files):,} changed" if entry.fixed_files else "",
            counted(len(entry.rounds), "round"),
            wording.usage([entry]),
            wording.duration(entry.seconds),
        ]
        if entry.status == "skipped":
            detail = one_line(entry.reason)
        else:
            detail = ", ".join(filter(None, facts))
        yield Line(f"{name:{name_width}}  {label:{label_width}}  {detail}", _COLOURS[wording.tone(entry)])


def _what_is_open(entry: SubagentResult) -> Iterator[Line]:
    if entry.status in SETTLED:
        return
    yield Line(one_line(f"{entry.name}: {wording.status_label(entry)}. {entry.reason}", 2_500), _BOLD)
    still_open = [item for item in weigh(entry) if item.is_open]
    yield from _listed([one_line(str(item), 400) for item in still_open[:_MOST_OPEN]], len(still_open))
    if entry.check_output and needs_output(still_open):
        output = head_and_tail(plain(entry.check_output).strip(), _LONGEST_OUTPUT)
        yield from (Line(f"  | {line}", _DIM) for line in output.split("\n"))


def _criteria(result: RunResult) -> Iterator[Line]:
    for number, criterion in enumerate(result.criteria, 1):
        text = f"{number}. [{wording.criterion_label(criterion)}] {one_line(criterion.text)}"
        yield Line(text, _COLOURS[wording.criterion_tone(criterion)])


def _warnings(result: RunResult, entries: Sequence[SubagentResult]) -> Iterator[Line]:
    findings = [item for entry in entries for item in weigh(entry) if not item.is_open]
    # What the loop and the guards noticed comes before what may be thousands of baselined findings.
    findings.sort(key=lambda item: item.finding.source in ("check", "agent"))
    general = [one_line(text, 1_000) for text in (*wording.unverified(result), *result.notices)]
    if general or findings:
        yield Line("Warnings", _YELLOW)
        yield from _listed([*general, *map(_warning, findings[:_MOST_WARNINGS])], len(general) + len(findings))


def _warning(item: Weighed) -> str:
    return one_line(f"{item.subagent}: {'(put back) ' if item.weight == 'mended' else ''}{item}", 400)


def _listed(shown: Sequence[str], total: int) -> Iterator[Line]:
    yield from (Line(f"  {text}") for text in shown)
    if total > len(shown):
        yield Line(f"  ... and {total - len(shown):,} more in the report", _DIM)


def _from_here(path: Path) -> str:
    try:
        return printable_path(str(path.relative_to(Path.cwd())))
    except (ValueError, OSError):
        return printable_path(str(path))
