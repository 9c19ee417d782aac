"""A finished run as GitHub shows it: log groups, annotations, the step summary and the action's outputs."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ralph_ci.core.errors import GOAL_UNFINISHED
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import RunResult
from ralph_ci.core.text import counted, plain, printable_path
from ralph_ci.hosts.sections import Section, sections
from ralph_ci.system import console

_PER_LEVEL = 10
_MESSAGE_LENGTH = 4000
_SUMMARY_BYTES = 1024 * 1024
# Linux refuses a variable over 128 KiB, and outputs usually end up in one.
_LIST_LENGTH = 30_000


def announce(result: RunResult, folder: Path) -> None:
    lines = [*(line for section in sections(result) for line in _group(section)), *annotations(result)]
    console.write_raw("".join(f"{line}\n" for line in lines), sys.stderr)
    for variable, write in (("GITHUB_STEP_SUMMARY", _write_summary), ("GITHUB_OUTPUT", _write_outputs)):
        try:
            if path := os.environ.get(variable):
                write(Path(path), result, folder.absolute())
        except OSError as error:
            console.tell(f"Warning: {variable} could not be written: {error}")


def annotations(result: RunResult) -> Iterator[str]:
    """Worst first, and no more than GitHub shows for one step."""
    errors: list[tuple[str, Finding]] = []
    warnings = [("ralph-ci", Finding(notice)) for notice in result.notices]
    for entry in result.subagents:
        title = f"ralph-ci: {entry.name}"
        failed = entry.fails_the_run
        for finding in entry.findings:
            (errors if failed and finding.level == "error" else warnings).append((title, finding))
        if failed and not any(finding.level == "error" for finding in entry.findings):
            errors.append((title, Finding(f"{entry.status}: {entry.reason}")))
    if result.exit_code and result.reason:
        # An unfinished goal is no failure.
        (warnings if result.exit_code == GOAL_UNFINISHED else errors).insert(0, ("ralph-ci", Finding(result.reason)))
    fix = "ralph-ci fixed this file, but the commit doesn't hold the fix. Apply fixes.patch from the run's folder."
    errors += [("ralph-ci", Finding(fix, path)) for path in result.undelivered_files]
    for level, found in (("error", errors), ("warning", warnings)):
        yield from (_annotation(level, title, finding) for title, finding in found[:_PER_LEVEL])
        if len(found) > _PER_LEVEL:
            left_out = counted(len(found) - _PER_LEVEL, f"more {level}")
            yield _annotation("notice", "ralph-ci", Finding(f"{left_out} left out here: see the run's report.html."))


def _annotation(level: str, title: str, finding: Finding) -> str:
    if finding.path:
        place = {"file": printable_path(finding.path), "line": str(finding.line or "")}
    else:
        place = {}
    properties = {**place, "title": f"{title} ({finding.rule})"[:200] if finding.rule else title}
    listed = ",".join(f"{key}={_property(value)}" for key, value in properties.items() if value)
    return f"::{level} {listed}::{_data(finding.message[:_MESSAGE_LENGTH])}"


def _data(text: str) -> str:
    return plain(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "# #[")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _group(section: Section) -> list[str]:
    token = os.urandom(16).hex()
    body = console.inert(section.body)
    return [f"::group::{_data(section.title)}", f"::stop-commands::{token}", body, f"::{token}::", "::endgroup::"]


def _write_summary(path: Path, _result: RunResult, folder: Path) -> None:
    """GitHub drops a summary over its limit whole."""
    summary = (folder / "summary.md").read_bytes()
    with path.open("ab") as stream:
        room = _SUMMARY_BYTES - stream.tell() - 200
        if len(summary) > room:
            summary = summary[: max(room, 0)].rpartition(b"\n")[0] + b"\n\nCut here: see summary.md in the artifact.\n"
        stream.write(summary + b"\n")


def _write_outputs(path: Path, result: RunResult, folder: Path) -> None:
    listed = ",".join(map(printable_path, result.undelivered_files)) or "none"
    patch = folder / "fixes.patch"
    outputs = {
        "status": result.status,
        "open-failures": str(result.open_failures),
        "changed-files": str(len(result.undelivered_files)),
        "changed-file-list": listed if len(listed) <= _LIST_LENGTH else listed[:_LIST_LENGTH].rpartition(",")[0],
        "junit": str(folder / "junit.xml"),
        "patch": str(patch) if patch.exists() else "",
        "log-dir": str(folder),
    }
    with path.open("a", encoding="utf-8") as stream:
        stream.writelines(f"{name}={printable_path(value)}\n" for name, value in outputs.items())
