"""Whether the findings are a full account of a failure. Only then may a baseline forgive it.

Each search looks at the lines that are not the own text of a finding, and says what no finding covers.
"""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Found
from ralph_ci.checks.output.totals import failed_count, failed_tests_counted, problems_counted
from ralph_ci.core.findings import TEST_FAILED
from ralph_ci.core.text import counted, one_line

_BROKE_OFF = re.compile(
    r"""
    # A suite or package that did not load or build
      .*\b[Ss]uite\ failed\ to\ run | .*\[(build|setup)\ failed\] | ⎯+\ (Failed\ Suites|Unhandled|Startup\ Error)
    | \#\ Unhandled\ error\ between\ tests | \S+\ \(uncaught\ error\)$
    | An\ error\ occurred\ (while\ loading|in\ an?\ ) | .*\ occurred\ outside\ of\ examples
    | .*\b[0-9]+\ errors?\ during\ collection | INTERNALERROR> | ImportError\ while\ (loading|importing)
    | (\[ERROR\]\ )?COMPILATION\ ERROR | >\ Compilation\ (failed|error) | >\ Task\ \S*:compile\w*\ FAILED
    # A crash
    | panic:\  | fatal\ error:\  | (PHP\ )?Fatal\ error:\  | Fatal\ Python\ error | FATAL\ ERROR:
    | Exception\ in\ thread\ "main"
    | Oops!\ Something\ went\ wrong | ruff\ failed | \?:\?:
    | .*\b(Segmentation\ fault|core\ dumped|Result\ is\ incomplete)
    | Killed$ | signal:\ \w+ | process\ didn't\ exit\ successfully.*\((signal|exit\ status:\ (?!101\)))
    | ●\ +process\.exit\ called | .*\bworker\ '\w+'\ crashed
    | .*\bforked\ VM\ terminated | >\ .*finished\ with\ non-zero\ exit\ value | >\ Test\ process\ encountered
    | The\ active\ test\ run\ was\ aborted | Test\ Run\ Aborted | Bail\ out!
    # A time-out
    | \++\ Timeout\ \++ | .*\*\*\*Timeout | \*\*\*\ Test\ killed | .*\bThere\ was\ a\ timeout | TIMEOUT\b | Timed\ out\b
    | Timeout\b\ ?[(:!] | (?i:(the\ )?(tests?|suite|command|process|build|run)\b[^.]{0,60}\ timed\ out\b(?!.*\ ok$))
    # Tests or modules that were left out after the first failure
    | Test\ Suites:\ .*\ [0-9]+\ of\ [0-9]+\ total | \[INFO\]\ .*\ \.+\ ?SKIPPED$
    # A bar that was missed beside the tests
    | Jest:\ .*\ threshold | FAIL\ Required\ test\ coverage
    """,
    re.VERBOSE,
)
_ERROR_LINE = re.compile(
    r"(error|ERROR|fatal|FATAL)(\[\w+\]| [A-Z]+[0-9]+)?: "
    r"|[\w./+-]+ ?: (fatal |internal compiler )?error( [A-Z]+[0-9]+)?: "  # after a program's or a file's name
)
_EXCEPTION = re.compile(r"Traceback \(most recent call last\):|[\w.]*(Error|Exception)( \[\w+\])?: ")
# How cargo, rustc, Deno and the programs that start other programs say again that something failed.
_ONLY_REPEATS = re.compile(
    r"""(?i:error):\ (
        (doc)?[Tt]est\ (run\ )?failed | [0-9]+\ targets?\ failed | could\ not\ compile | aborting\ due\ to
      | [Rr]ecipe\ .*\ failed | script\ .*\ exited | InvocationError | [Cc]ommand\ (failed|finished\ with\ error)
    )""",
    re.VERBOSE,
)
# A verdict in words, or the `F` in a line of progress.
_FAILED_VERDICT = re.compile(r"\W*(FAIL|FAILED|FAILURES)\b|not ok\b|.* (FAILED|\.\.\. (FAIL|ERROR))$|\.*F[.FE]*$")
_SOURCE_LINE = re.compile(r"\s*>?\s*[0-9]*\s*\|")
_RUST_PANIC = re.compile(r"thread '(.+?)' (?:\([0-9]+\) )?(?:panicked at|has overflowed)")
_RUST_TEST = re.compile(r"test (\S+) ")
_GO_PACKAGE = re.compile(r"(ok|FAIL|\?) *\t\S+")
_GO_FAILURE = re.compile(r"\s*--- FAIL: ")


def unaccounted(lines: Sequence[str], rest: Sequence[str], found: Sequence[Found], failed_attempts: int) -> str | None:
    """The first sign of a failure that `found` doesn't cover.

    `rest` is `lines` with each finding's own text blanked. `failed_attempts` are all that the totals may count.
    """
    own_lines = {line.strip() for _, excerpt in found for line in excerpt.split("\n")}
    rest = [_unless_explained(line, own_lines) for line in rest]
    failed_tests = max(failed_attempts, sum(finding.rule == TEST_FAILED for finding, _ in found))

    for line in _telling_lines(lines, rest, has_failed_tests=failed_tests > 0):
        return f"printed a failure that no finding covers: {one_line(line, 200)}"
    counted_tests = failed_tests_counted(rest)
    if counted_tests > failed_tests:
        return f"counts {counted(counted_tests, 'failed test')}, but names {failed_tests}"
    counted_problems = problems_counted(rest)
    if counted_problems > len(found):
        return f"counts {counted(counted_problems, 'problem')}, but only {len(found)} could be read"
    return None


def _unless_explained(line: str, own_lines: set[str]) -> str:
    if _SOURCE_LINE.match(line):
        return ""
    # A report's failure is often printed too, in a form that no reader knows.
    is_error = _EXCEPTION.match(line) or _ERROR_LINE.match(line)
    return "" if is_error and line.strip() in own_lines else line


def _telling_lines(lines: Sequence[str], rest: Sequence[str], *, has_failed_tests: bool) -> Iterator[str]:
    totals = [index for index, line in enumerate(rest) if failed_count(line) is not None]
    end_of_tests = max(totals, default=0)
    for index, line in enumerate(rest):
        if not line or _ONLY_REPEATS.match(line):
            continue
        # Passing tests log exceptions too. A runner that went on to its totals has survived those.
        is_uncaught = index >= end_of_tests and _EXCEPTION.match(line)
        is_unread_failure = not has_failed_tests and _FAILED_VERDICT.match(line)
        if is_uncaught or is_unread_failure or _BROKE_OFF.match(line.lstrip()) or _ERROR_LINE.match(line):
            yield line
    yield from _panics_outside_tests(lines, rest)
    yield from _go_packages_that_broke_off(lines)


def _panics_outside_tests(lines: Sequence[str], rest: Sequence[str]) -> Iterator[str]:
    """A Rust test runs in a thread of its own name, and has its own verdict."""
    tests = {test[1] for test in map(_RUST_TEST.match, lines) if test}
    for panic in map(_RUST_PANIC.match, rest):
        if panic and panic[1] not in tests:
            yield panic.string


def _go_packages_that_broke_off(lines: Sequence[str]) -> Iterator[str]:
    """A package that failed with no failed test, or whose tests ended before their own last `FAIL`."""
    has_failed_test = False
    has_finished = False
    for line in lines:
        if _GO_FAILURE.match(line):
            has_failed_test = True
        elif line == "FAIL":
            has_finished = True
        elif package := _GO_PACKAGE.match(line):
            if package[1] == "FAIL" and not has_failed_test:
                yield line
            has_failed_test = False
            has_finished = False
        elif line.startswith("exit status ") and has_failed_test and not has_finished:
            yield line
