"""Findings in a failing command's output. One command may run several tools, so every format is looked for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.checks.output import Found, Spot, compilers, tables
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners import cargo, dotnet, go, javascript, jvm, phpunit, python, rspec
from ralph_ci.core.check import UNPARSED
from ralph_ci.core.findings import TEST_FAILED, Finding, shortened

# Each format sees only the lines that those before it left, so the least particular one comes last.
_RUNNERS = (
    python.pytest_summary,
    python.unittest,
    cargo.cargo_test,
    go.go_test,
    javascript.jest,
    javascript.vitest,
    javascript.bun,
    javascript.deno,
    phpunit.phpunit,
    rspec.rspec,
    jvm.maven,
    jvm.gradle,
    dotnet.dotnet_test,
)
_LINTERS = (
    tables.phpstan_table,
    tables.eslint_stylish,
    tables.reek,
    compilers.pydocstyle,
    compilers.arrows,
    compilers.one_liners,
)
_LONGEST_LINE = 2_000
_TAKEN = "\0"
_WARNING = re.compile(r"(?i:warning)\b|\[W\] ")
# Go, cargo, Maven, Gradle and dotnet, when code did not compile and so none of its tests ran.
_BUILD_FAILED = re.compile(
    r"\[(build|setup) failed\]$|^error: could not compile|COMPILATION ERROR|^> Compilation (failed|error)"
    r"|: error CS[0-9]+: "
)
_CARGO_LINTS = re.compile(r" +Checking \S+ v[0-9]|.*\bclippy::")


class Printed(NamedTuple):
    found: list[Found]
    lines: list[str]
    rest: list[str]
    """`lines`, with those that are a finding's own blanked."""
    failed_parents: int = 0
    """Tests that failed only through their subtests."""


def read_lines(output: Sequence[str], places: Places, limit: int) -> Printed:
    """At most `limit` findings, in the order printed."""
    lines = [_bounded(line.rstrip(), places) for line in output]
    unread = lines.copy()
    rest = lines.copy()
    spots: list[Spot] = []
    failed_parents = 0
    for read in (*_RUNNERS, *_LINTERS):
        for spot in read(unread.copy(), places):
            if len(spots) == limit:
                break
            if spot.finding:
                spots.append(spot)
            failed_parents += spot.is_counted
            length = spot.end - spot.start
            unread[spot.start : spot.end] = [_TAKEN] * length
            if read in _RUNNERS:
                rest[spot.start : spot.end] = [""] * length
            else:  # what is indented below a linter's line may be the next tool's
                rest[spot.start] = ""
    found = [
        _with_excerpt(spot.finding, [*lines[spot.start : spot.end], *spot.shared_text])
        for spot in sorted(spots, key=lambda spot: spot.start)
        if spot.finding
    ]
    if _did_not_build(lines, rest, found):
        found = [_as_build_failure(each) for each in found]
    return Printed(found, lines, rest, failed_parents)


def is_warning(finding: Finding) -> bool:
    """Whether the tool itself calls it one."""
    return finding.rule != TEST_FAILED and bool(_WARNING.match(finding.message))


def _bounded(line: str, places: Places) -> str:
    return line if len(line) <= _LONGEST_LINE else shortened(places.without_root(line), _LONGEST_LINE)


def _with_excerpt(finding: Finding, lines: Sequence[str]) -> Found:
    excerpt = "\n".join(lines).strip("\n")
    file_name = finding.path.rpartition("/")[2]
    if excerpt and file_name in excerpt:
        return Found(finding, excerpt)
    return Found(finding, f"{finding}\n{excerpt}".strip())


def _did_not_build(lines: Sequence[str], rest: Sequence[str], found: Sequence[Found]) -> bool:
    first_lines = [excerpt.partition("\n")[0] for finding, excerpt in found if finding.rule != TEST_FAILED]
    if not any(map(_BUILD_FAILED.search, [*rest, *first_lines])):
        return False
    # Clippy says "could not compile" of denied lints too. Only the compiler's own errors have a code.
    if any(map(_CARGO_LINTS.match, lines)):
        return any(re.fullmatch("E[0-9]{4}", finding.rule) for finding, _ in found)
    return True


def _as_build_failure(found: Found) -> Found:
    if found.finding.rule == TEST_FAILED or is_warning(found.finding):
        return found
    return found._replace(finding=found.finding._replace(rule=UNPARSED))
