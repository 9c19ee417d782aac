"""A check that is a command."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ralph_ci.core.check import CheckOutcome, CheckRequest
from ralph_ci.core.config import CommandLine, uses_placeholder
from ralph_ci.core.runner import Command
from ralph_ci.core.text import head_and_tail, plain
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import REPORT_NAMES, argv_for, as_typed, file_groups, why_it_did_not_start

_OUTPUT_KEPT = 500_000
_MOST_FILES_SHOWN = 50


def run_command_check(request: CheckRequest) -> CheckOutcome:
    command = request.spec.run
    assert command is not None
    deadline = time.monotonic() + request.spec.timeout
    whole = CheckOutcome()
    for files in file_groups(command, request.files):
        outcome = _call(request, command, files, deadline)
        if outcome.broken:
            return outcome
        whole = _joined(whole, outcome)
        if whole.timed_out:
            break
    return whole._replace(command=_to_run_by_hand(request, command, whole)) if whole.open_failures else whole


def _to_run_by_hand(request: CheckRequest, command: CommandLine, outcome: CheckOutcome) -> str:
    """Of too many files, those with failures are kept."""
    files = request.files
    if len(files) > _MOST_FILES_SHOWN:
        failing = {request.root / finding.path for finding in outcome.findings if finding.level == "error"}
        files = tuple(sorted(files, key=lambda path: request.cwd / path not in failing)[:_MOST_FILES_SHOWN])
    return as_typed(command, files, request.tests)


def _call(request: CheckRequest, command: CommandLine, files: Sequence[str], deadline: float) -> CheckOutcome:
    with _fresh_reports(command) as reports:
        paths = {kind: [str(path)] for kind, path in reports.items()}
        argv = argv_for(command, {"files": files, "tests": request.tests, **paths})
        writes = sorted({path.parent for path in reports.values()})
        with Capture(request.log_file) as capture:
            ending = request.runner.run(
                Command("check", argv, request.cwd, request.env, writes),
                timeout=deadline - time.monotonic(),
                on_stdout=capture.feed,
            )
        kept = head_and_tail(capture.text(), _OUTPUT_KEPT) if capture.was_cut else capture.text()
        output = plain(kept)
        if ending.could_not_start:
            return CheckOutcome(output=output, broken=why_it_did_not_start(command, ending, output))
        if ending.refusal:
            return CheckOutcome(output=output, broken=f"`{request.spec.name}` failed. {ending.refusal}")
        if ending.exit_code == 0 and not reports:
            return CheckOutcome(output=output, exit_code=0)

        # The readers compile many patterns, which a hook whose checks pass need not pay for.
        from ralph_ci.checks.output.verdict import Call, judge

        call = Call(ending=ending, output=output, was_cut=capture.was_cut, reports=reports)
        return judge(request, call)._replace(exit_code=ending.exit_code)


@contextmanager
def _fresh_reports(command: CommandLine) -> Iterator[Mapping[str, Path]]:
    """Paths at which no file exists yet, so that an old report can't speak for this call."""
    names = {kind: name for kind, name in REPORT_NAMES.items() if uses_placeholder(command, kind)}
    if not names:
        yield {}
        return

    from tempfile import TemporaryDirectory  # slow to import, and most hooks write no report

    with TemporaryDirectory(prefix="ralph-ci-", ignore_cleanup_errors=True) as folder:
        yield {kind: Path(folder, name) for kind, name in names.items()}


def _joined(first: CheckOutcome, second: CheckOutcome) -> CheckOutcome:
    tests = (first.tests or ()) + second.tests if second.tests is not None else first.tests
    return CheckOutcome(
        findings=first.findings + second.findings,
        output=head_and_tail("\n".join(filter(None, [first.output, second.output])), _OUTPUT_KEPT),
        tests=tests,
        timed_out=second.timed_out,
        excerpts={**first.excerpts, **second.excerpts},
        exit_code=max((code for code in (first.exit_code, second.exit_code) if code is not None), default=None),
    )
