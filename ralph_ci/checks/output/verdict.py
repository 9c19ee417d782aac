"""What one call of a command comes to, from its ending, its reports and its output."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_ci.checks.builtin import timed_out
from ralph_ci.checks.output import BadReport, Found, OtherDocument, Report, stopped_others
from ralph_ci.checks.output.account import unaccounted
from ralph_ci.checks.output.lines import Printed, is_warning, read_lines
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.sarif import read_sarif
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest
from ralph_ci.core.config import command_text
from ralph_ci.core.errors import SIGNAL_BASE
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.masking import mask
from ralph_ci.core.runner import ProcessExit
from ralph_ci.core.stack_frames import without_dependency_frames
from ralph_ci.core.text import head_and_tail, one_line, plain

MAX_FINDINGS = 20_000
MAX_LINES = 300_000
MAX_REPORT_BYTES = 100 * 1024 * 1024
_EXCERPT_LIMIT = 6_000
_HIGHEST_SIGNAL = 31
# pytest -x, mypy, gcc and go, when they leave the rest unchecked.
_STOPPED_EARLY = re.compile(
    r"! stopping after [0-9]+ failures !|errors prevented further checking|\ncompilation terminated|: too many errors"
)
_SAYS_ERROR = re.compile(r"\berror(:|\[E| [A-Z]+[0-9]+:)")
_CARGO_TEST_FILE = re.compile(r"(?:^|/)(tests/[^/]+\.rs)$")


class Call(NamedTuple):
    ending: ProcessExit
    output: str
    was_cut: bool
    reports: Mapping[str, Path]


def judge(request: CheckRequest, call: Call) -> CheckOutcome:
    if call.ending.timed_out:
        return timed_out(request, call.output)
    places = Places(request)
    reports, doubts = _read_reports(call, places)
    reported = [found for report in reports for found in report.found]
    found = list(reported)
    if call.ending.exit_code or _has_failure(reported):
        lines = call.output.split("\n", MAX_LINES)
        printed = read_lines(lines[:MAX_LINES], places, MAX_FINDINGS + 1)
        if not _has_failure(reported):
            found += _without_idle_warnings(printed.found[:MAX_FINDINGS], call)
        if call.was_cut or len(lines) > MAX_LINES or len(printed.found) > MAX_FINDINGS:
            doubts.append(f"{_how_it_ended(call)} (it printed too much for all failures to be read)")
        elif _was_killed(call.ending) or not (_has_failure(found) or doubts):
            doubts.append(_how_it_ended(call))
        elif not doubts:
            found = _with_early_stop(found, call)
            if gap := _gap(request, call, printed, found, reports):
                doubts.append(gap)
    if doubts:
        found.append(_unparsed(request, call, found, doubts))
    tests = tuple(case for report in reports for case in report.tests) if "junit" in call.reports else None

    def shown(excerpt: str) -> str:
        return head_and_tail(plain(excerpt), _EXCERPT_LIMIT)

    # A tool that writes a report often prints nothing of it.
    unsaid = [shown(excerpt) for _, excerpt in reported[:200] if _last_line(plain(excerpt)) not in call.output]
    if doubts:
        unsaid.append(found[-1].finding.message)
    return CheckOutcome(
        findings=tuple(finding for finding, _ in found),
        output="\n".join(filter(None, [call.output.rstrip("\n"), *unsaid])),
        tests=tests,
        excerpts={finding: shown(without_dependency_frames(plain(excerpt))) for finding, excerpt in found},
    )


def _read_reports(call: Call, places: Places) -> tuple[list[Report], list[str]]:
    """The reports, and the reasons not to trust them."""
    reports: list[Report] = []
    doubts = []
    for kind, path in call.reports.items():
        try:
            of_kind = _read_files(kind, path, places, call)
        except (BadReport, OSError) as error:
            causes = [str(error)]
        else:
            reports += of_kind
            causes = [report.doubt for report in of_kind if report.doubt]
        doubts += [f"left no usable `{{{kind}}}` file (exit {call.ending.exit_code}): {cause}" for cause in causes]
    return reports, doubts


def _read_files(kind: str, path: Path, places: Places, call: Call) -> list[Report]:
    tool_failed = bool(call.ending.exit_code)
    files = _report_files(path)
    if kind == "sarif":
        return [read_sarif(file, places, tool_failed=tool_failed) for file in files]

    from ralph_ci.checks.output.junit import read_junit  # loads the XML parser

    reports = []
    others = []
    for file in files:
        try:
            reports.append(read_junit(file, places, tool_failed=tool_failed, output=call.output))
        except OtherDocument as error:
            others.append(error)
    if not reports:
        raise others[0]
    return reports


def _report_files(path: Path) -> list[Path]:
    """Some tools take the path for a folder, and write a file for each suite into it."""
    candidates = sorted(path.rglob(f"*{path.suffix}")) if path.is_dir() else [path]
    files = [file for file in candidates if file.is_file()]
    if not files:
        raise BadReport("it is missing")
    if any(file.stat().st_size > MAX_REPORT_BYTES for file in files):
        raise BadReport(f"it is larger than {MAX_REPORT_BYTES >> 20} MB")
    return files


def _without_idle_warnings(printed: list[Found], call: Call) -> list[Found]:
    """Beside failed tests, a compiler's warnings are not why the command failed, and so are no failures."""
    has_failed_tests = any(finding.rule == TEST_FAILED for finding, _ in printed)
    if not has_failed_tests or "too many warnings" in call.output:
        return printed
    found = []
    for finding, excerpt in printed:
        if is_warning(finding) and finding.rule != UNPARSED:
            finding = finding._replace(level="warning")
        found.append(Found(finding, excerpt))
    return found


def _with_early_stop(found: list[Found], call: Call) -> list[Found]:
    """The last failure of a tool that stopped at it can't be forgiven."""
    return [*found[:-1], stopped_others(found[-1])] if _STOPPED_EARLY.search(call.output) else found


def _gap(request: CheckRequest, call: Call, printed: Printed, found: list[Found], reports: list[Report]) -> str | None:
    """What points to a failure that `found` doesn't cover, unless the check can't be forgiven anyway."""
    if any(finding.rule == UNPARSED for finding, _ in found):
        return None
    failed_attempts = sum(report.failed_attempts for report in reports)
    if failed_attempts and (unreported := _printed_but_not_reported(printed, found, failed_attempts)):
        return f"printed a failure that its report lacks: {unreported}"
    named = failed_attempts or sum(finding.rule == TEST_FAILED for finding, _ in found) + printed.failed_parents
    return unaccounted(printed.lines, printed.rest, found, named) or _left_out_by_cargo(request, call)


def _printed_but_not_reported(printed: Printed, reported: list[Found], failed_attempts: int) -> Finding | None:
    failing_files = {finding.path for finding, _ in reported}
    failed_tests = [finding for finding, _ in printed.found if finding.rule == TEST_FAILED]
    if len(failed_tests) > failed_attempts:
        return failed_tests[-1]
    for finding, excerpt in printed.found:
        if finding.rule == UNPARSED:
            return finding
        is_elsewhere = finding.rule != TEST_FAILED and finding.path not in failing_files
        if is_elsewhere and _SAYS_ERROR.search(excerpt.partition("\n")[0]):
            return finding
    return None


def _left_out_by_cargo(request: CheckRequest, call: Call) -> str | None:
    """cargo stops at the first test program that fails, and doesn't say that others were left."""
    if not re.search(r"error: test failed, to rerun pass .*\s*\Z", call.output):
        return None
    if re.search(r" (--lib|--test|--bin|-p|--package)\b", command_text(request.spec.run or "")):
        return None
    for path in request.all_files():
        test_file = _CARGO_TEST_FILE.search(path)
        is_here = (request.root / path).is_relative_to(request.cwd)
        if test_file and is_here and f"Running {test_file[1]}" not in call.output:
            return f"stopped before {path}. Give `cargo test` the flag `--no-fail-fast`"
    return None


def _has_failure(found: list[Found]) -> bool:
    return any(finding.level == "error" for finding, _ in found)


def _was_killed(ending: ProcessExit) -> bool:
    """Whether a signal ended it, leaving its findings incomplete. A shell reports 128 plus the signal's number."""
    code = ending.exit_code or 0
    return code < 0 or SIGNAL_BASE < code <= SIGNAL_BASE + _HIGHEST_SIGNAL


def _how_it_ended(call: Call) -> str:
    code = call.ending.exit_code or 0
    ended = f"was killed by signal {-code}" if code < 0 else f"failed with exit {code}"
    last_line = one_line(_last_line(call.output)[:2_000], 200)
    return f"{ended}: {last_line}" if last_line else ended


def _unparsed(request: CheckRequest, call: Call, found: list[Found], doubts: list[str]) -> Found:
    explained = {line for _, excerpt in found for line in excerpt.split("\n")[:2]}
    rest = [line for line in head_and_tail(call.output, _EXCERPT_LIMIT).split("\n") if line not in explained]
    message = mask(f"`{request.spec.name}` " + ", and ".join(dict.fromkeys(doubts)))
    return Found(Finding(message, rule=UNPARSED), "\n".join([*rest, message]))


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()
