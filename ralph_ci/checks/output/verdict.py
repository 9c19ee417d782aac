"""What one call of a command comes to, from its ending, its reports and its output."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_ci.checks.builtin import timed_out
from ralph_ci.checks.output import BadReport, Found, stopped_others
from ralph_ci.checks.output.lines import read_lines
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.sarif import read_sarif
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest, TestCase
from ralph_ci.core.errors import SIGNAL_BASE
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import head_and_tail, one_line, plain
from ralph_ci.system.masking import mask
from ralph_ci.system.process import ProcessExit

MAX_FINDINGS = 20_000
MAX_LINES = 300_000
MAX_REPORT_BYTES = 100 * 1024 * 1024
_EXCERPT_LIMIT = 6_000
_HIGHEST_SIGNAL = 31
# pytest -x, mypy, gcc and go, when they leave the rest unchecked.
_STOPPED_EARLY = re.compile(
    r"! stopping after [0-9]+ failures !|errors prevented further checking|\ncompilation terminated|: too many errors"
)


class Call(NamedTuple):
    ending: ProcessExit
    output: str
    was_cut: bool
    reports: Mapping[str, Path]


def judge(request: CheckRequest, call: Call) -> CheckOutcome:
    if call.ending.timed_out:
        finding = timed_out(request)
        return CheckOutcome((finding,), f"{call.output}\n{finding}".lstrip("\n"))
    places = Places(request)
    reported, tests, doubts = _read_reports(call, places)
    found = list(reported)
    if call.ending.exit_code and not _has_failure(reported):
        printed, unclear = _read_output(call, places)
        found += printed
        doubts += unclear
    is_unexplained = bool(call.ending.exit_code) and not _has_failure(found) and not doubts
    if is_unexplained or _was_killed(call.ending):
        doubts.append(_how_it_ended(call))
    if doubts:
        found.append(_unparsed(request, call, found, doubts))
    elif _has_failure(found) and _STOPPED_EARLY.search(call.output):
        found[-1] = stopped_others(found[-1])

    def shown(excerpt: str) -> str:
        return head_and_tail(mask(plain(excerpt)), _EXCERPT_LIMIT)

    # A tool that writes a report often prints nothing of it.
    unsaid = [shown(excerpt) for _, excerpt in reported[:200] if _last_line(plain(excerpt)) not in call.output]
    if doubts:
        unsaid.append(found[-1].finding.message)
    return CheckOutcome(
        findings=tuple(finding for finding, _ in found),
        output="\n".join(filter(None, [call.output.rstrip("\n"), *unsaid])),
        tests=tests,
        excerpts={finding: shown(excerpt) for finding, excerpt in found},
    )


def _read_reports(call: Call, places: Places) -> tuple[list[Found], tuple[TestCase, ...] | None, list[str]]:
    """The reports' findings and test cases, and the reasons not to trust them."""
    found: list[Found] = []
    tests: list[TestCase] = []
    doubts = []
    for kind, path in call.reports.items():
        try:
            for file in _report_files(path):
                if kind == "junit":
                    from ralph_ci.checks.output.junit import read_junit  # loads the XML parser

                    failures, cases = read_junit(file, places)
                    found += failures
                    tests += cases
                else:
                    found += read_sarif(file, places, tool_failed=bool(call.ending.exit_code))
        except (BadReport, OSError) as error:
            doubts.append(f"left no usable `{{{kind}}}` file (exit {call.ending.exit_code}): {error}")
    if "junit" not in call.reports:
        return found, None, doubts
    return found, tuple(tests), doubts


def _report_files(path: Path) -> list[Path]:
    """Some tools take the path for a folder, and write a file for each suite into it."""
    if path.is_dir():
        candidates = sorted(path.rglob(f"*{path.suffix}"))
    else:
        candidates = [path]
    files = [file for file in candidates if file.is_file()]
    if not files:
        raise BadReport("it is missing")
    if any(file.stat().st_size > MAX_REPORT_BYTES for file in files):
        raise BadReport(f"it is larger than {MAX_REPORT_BYTES >> 20} MB")
    return files


def _read_output(call: Call, places: Places) -> tuple[list[Found], list[str]]:
    lines = call.output.split("\n", MAX_LINES)
    found = read_lines(lines[:MAX_LINES], places, MAX_FINDINGS + 1)
    if call.was_cut or len(lines) > MAX_LINES or len(found) > MAX_FINDINGS:
        return found[:MAX_FINDINGS], [f"{_how_it_ended(call)} (it printed too much for all failures to be read)"]
    return found, []


def _has_failure(found: list[Found]) -> bool:
    return any(finding.level == "error" for finding, _ in found)


def _was_killed(ending: ProcessExit) -> bool:
    """Whether a signal ended it, leaving its findings incomplete. A shell reports 128 plus the signal's number."""
    code = ending.exit_code or 0
    return code < 0 or SIGNAL_BASE < code <= SIGNAL_BASE + _HIGHEST_SIGNAL


def _how_it_ended(call: Call) -> str:
    code = call.ending.exit_code or 0
    if code < 0:
        ended = f"was killed by signal {-code}"
    else:
        ended = f"failed with exit {code}"
    last_line = one_line(_last_line(call.output)[:2_000], 200)
    if last_line:
        return f"{ended}: {last_line}"
    return ended


def _unparsed(request: CheckRequest, call: Call, found: list[Found], doubts: list[str]) -> Found:
    explained = {line for _, excerpt in found for line in excerpt.split("\n")[:2]}
    rest = [line for line in head_and_tail(call.output, _EXCERPT_LIMIT).split("\n") if line not in explained]
    message = mask(f"`{request.spec.name}` " + ", and ".join(dict.fromkeys(doubts)))
    return Found(Finding(message, rule=UNPARSED), "\n".join([*rest, message]))


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()
