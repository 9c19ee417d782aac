"""A finished run as GitHub shows it: log groups, annotations, the step summary and the action's outputs."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.errors import GOAL_UNFINISHED
from ralph_ci.core.findings import Finding, is_doubt
from ralph_ci.core.history import WEEK_FILE
from ralph_ci.core.masking import mask_values
from ralph_ci.core.results import PATCH_FILE, REPORT_FILES, RunResult, SubagentResult
from ralph_ci.core.text import and_more, plain, printable_path
from ralph_ci.hosts.sections import Section, sections
from ralph_ci.system import console

_PER_LEVEL = 10
_TITLE_LENGTH = 200
_MESSAGE_LENGTH = 4000
_SUMMARY_BYTES = 1024 * 1024
# Linux refuses a variable over 128 KiB, and outputs usually end up in one.
_LIST_LENGTH = 30_000
_UNDELIVERED = "ralph-ci fixed this file, but the commit doesn't hold the fix. Apply fixes.patch from the run's folder."


class _Annotation(NamedTuple):
    level: str
    finding: Finding
    title: str = "ralph-ci"


def announce(result: RunResult, folder: Path) -> None:
    # First of all, since a secret that has been cut or escaped would not be found.
    result = mask_values(result)
    folder = folder.absolute()
    lines = [*(line for section in sections(result) for line in _group(section)), *annotations(result)]
    console.write_raw("".join(f"{line}\n" for line in lines), sys.stderr)

    for variable, write in (("GITHUB_STEP_SUMMARY", _write_summary), ("GITHUB_OUTPUT", _write_outputs)):
        path = os.environ.get(variable)
        if not path:
            continue
        try:
            write(Path(path), result, folder)
        except OSError as error:
            console.tell(f"Warning: {variable} could not be written: {error}")


def annotations(result: RunResult) -> Iterator[str]:
    """The workflow commands for a masked result: worst first, and no more than GitHub shows for one step."""
    candidates = sorted(_all_annotations(result), key=lambda annotation: not is_doubt(annotation.finding))
    for line in result.audit.evidence if result.audit else ():
        yield _command(_Annotation("notice", Finding(line), "ralph-ci cross-check"))
    for level in ("error", "warning"):
        of_level = [annotation for annotation in candidates if annotation.level == level]
        for annotation in of_level[:_PER_LEVEL]:
            yield _command(annotation)
        for rest in and_more(len(of_level) - _PER_LEVEL, "the run's report.html", noun=level):
            yield _command(_Annotation("notice", Finding(rest)))


def _all_annotations(result: RunResult) -> Iterator[_Annotation]:
    if result.reason and result.exit_code == GOAL_UNFINISHED:  # which is no failure
        yield _Annotation("warning", Finding(result.reason))
    elif result.reason and result.exit_code:
        yield _Annotation("error", Finding(result.reason))
    for notice in result.notices:
        yield _Annotation("warning", Finding(notice))
    if result.audit:
        for finding in result.audit.findings:
            yield _Annotation(finding.level, finding, "ralph-ci audit")
    for entry in result.subagents:
        yield from _subagent_annotations(entry)
    for path in result.undelivered_files:
        yield _Annotation("error", Finding(_UNDELIVERED, path))


def _subagent_annotations(entry: SubagentResult) -> Iterator[_Annotation]:
    title = f"ralph-ci: {entry.name}"
    for finding in entry.findings:
        yield _Annotation(finding.level if entry.fails_the_run else "warning", finding, title)
    has_error = any(finding.level == "error" for finding in entry.findings)
    if entry.fails_the_run and not has_error:
        yield _Annotation("error", Finding(f"{entry.status}: {entry.reason}"), title)


def _command(annotation: _Annotation) -> str:
    finding = annotation.finding
    properties = {}
    if finding.path:
        properties["file"] = printable_path(finding.path)
        if finding.line:
            properties["line"] = str(finding.line)
    properties["title"] = f"{annotation.title} ({finding.rule})"[:_TITLE_LENGTH] if finding.rule else annotation.title
    listed = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
    return f"::{annotation.level} {listed}::{_data(finding.text[:_MESSAGE_LENGTH])}"


def _data(text: str) -> str:
    """Escapes the message of a workflow command."""
    return plain(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "# #[")


def _property(text: str) -> str:
    """Escapes a property of a workflow command."""
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _group(section: Section) -> list[str]:
    """A folded part of the log, within which the runner obeys no command."""
    token = os.urandom(16).hex()
    body = console.inert(section.body)
    return [f"::group::{_data(section.title)}", f"::stop-commands::{token}", body, f"::{token}::", "::endgroup::"]


def _write_summary(path: Path, _result: RunResult, folder: Path) -> None:
    """Appends as much of summary.md as fits, since GitHub drops a summary over its limit whole.

    A nightly run's ends with the last seven days.
    """
    week = (folder / WEEK_FILE).read_bytes() if (folder / WEEK_FILE).exists() else b""
    summary = (folder / REPORT_FILES["markdown"]).read_bytes()
    with path.open("ab") as stream:
        room = _SUMMARY_BYTES - stream.tell() - len(week) - 200
        if len(summary) > room:
            whole_lines = summary[: max(room, 0)].rpartition(b"\n")[0]
            summary = whole_lines + b"\n\nCut here: see summary.md in the artifact.\n"
        stream.write(summary + b"\n" + week)


def _write_outputs(path: Path, result: RunResult, folder: Path) -> None:
    file_list = ",".join(map(printable_path, result.undelivered_files)) or "none"
    if len(file_list) > _LIST_LENGTH:
        file_list = file_list[:_LIST_LENGTH].rpartition(",")[0]
    patch = str(folder / PATCH_FILE) if (folder / PATCH_FILE).exists() else ""
    outputs = {
        "status": result.status,
        "open-failures": str(result.open_failures),
        "changed-files": str(len(result.undelivered_files)),
        "changed-file-list": file_list,
        "junit": str(folder / REPORT_FILES["junit"]),
        "patch": patch,
        "log-dir": str(folder),
    }
    with path.open("a", encoding="utf-8") as stream:
        stream.writelines(f"{name}={printable_path(value)}\n" for name, value in outputs.items())
