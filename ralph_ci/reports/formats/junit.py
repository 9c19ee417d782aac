"""`junit.xml`: a suite for each subagent. It holds a failure or an error exactly when the exit code isn't 0."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from junit_xml import TestCase, TestSuite

from ralph_ci.core.results import RUN_FILE, SETTLED, RunResult, SubagentResult
from ralph_ci.core.text import and_more, head_and_tail, one_line, plain, printable_path, some_paths
from ralph_ci.reports import advice, wording
from ralph_ci.reports.findings import Weighed, fitting, weigh, weigh_audit
from ralph_ci.reports.folder import Logs

_Outcome = Literal["passed", "failure", "error", "skipped"]
_WHOLE_RUN = "ralph-ci run"
_AUDIT = "ralph-ci audit"
# GitLab refuses a file over 30 MB. The subagents that have findings share these.
_MOST_FINDINGS = 20_000
_MOST_CHARACTERS = 1_500_000
_MOST_WARNINGS = 200


class _Case(NamedTuple):
    name: str
    outcome: _Outcome
    text: str
    """Its first line is the message."""
    path: str = ""
    line: int | None = None
    seconds: float = 0.0


class _Suite(NamedTuple):
    name: str
    cases: Sequence[_Case]


def render(result: RunResult, logs: Logs) -> bytes:
    steps = [*wording.remarks(result), *advice.next_steps(result, has_patch=logs.has_patch)]
    shares = max(1, sum(entry.status not in SETTLED for entry in result.subagents))
    suites = [_Suite(entry.name, list(_subagent_cases(entry, result, steps, shares))) for entry in result.subagents]
    if result.audit:
        suites.append(_Suite(_AUDIT, list(_audit_cases(result, steps))))
    if result.criteria:
        suites.append(_Suite("goal criteria", list(_criterion_cases(result))))
    if _needs_run_case(result, suites):
        suites.append(_Suite(_WHOLE_RUN, [_run_case(result, steps)]))
    return _document(suites, result)


def _needs_run_case(result: RunResult, suites: Sequence[_Suite]) -> bool:
    """Whether the run as a whole needs a case, beside those of its subagents and criteria."""
    # Several readers take a file with no case at all for a broken one.
    if not suites:
        return True
    if result.exit_code == 0:
        return False
    reason_is_shown = wording.is_goal(result) and bool(result.subagents)
    if result.reason and not reason_is_shown:
        return True
    outcomes = {case.outcome for suite in suites for case in suite.cases}
    return outcomes.isdisjoint({"failure", "error"})


def _document(suites: Sequence[_Suite], result: RunResult) -> bytes:
    # junit-xml's own serialiser costs more than all six reports together, to clean text that is clean already.
    root = ElementTree.Element("testsuites", name="ralph-ci", time=f"{result.seconds:.3f}")
    root.extend([_test_suite(suite, result).build_xml_doc() for suite in suites])
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'.encode()


def _subagent_cases(entry: SubagentResult, result: RunResult, steps: Sequence[str], shares: int) -> Iterator[_Case]:
    """One case for the loop, whose name never changes; one for each open finding; one for undelivered fixes."""
    findings = weigh(entry)
    still_open = [item for item in findings if item.is_open]
    listed = fitting(still_open, count=_MOST_FINDINGS // shares, characters=_MOST_CHARACTERS // shares)
    warnings = [item for item in findings if not item.is_open][:_MOST_WARNINGS]
    left_out = len(findings) - len(listed) - len(warnings)

    lines = [f"{wording.status_label(entry)}. {one_line(entry.reason, 2_500)}".strip()]
    if wording.is_goal(result):
        lines += steps
    elif entry.fails_the_run:
        lines.append(advice.next_step_for(entry))
    lines += [f"round {played.number}: {wording.round_label(played)}" for played in entry.rounds[-20:]]
    lines.append(wording.usage([entry]))
    lines += [f"{item.weight}: {one_line(str(item))}" for item in warnings]
    lines += and_more(left_out, RUN_FILE, noun="finding")
    lines.append(head_and_tail(entry.check_output, 20_000))
    text = "\n".join(filter(None, lines))
    yield _Case(name="converges", outcome=_loop_outcome(entry), text=text, seconds=entry.seconds)

    for item in listed:
        yield _finding_case(item)
    if entry.fixed_files and entry.required and wording.fails_for_delivery(result):
        text = f"The fixes to {some_paths(entry.fixed_files)} are not in the commit that was judged."
        yield _Case("fixes are committed", "failure", "\n".join([text, *steps]))


def _audit_cases(result: RunResult, steps: Sequence[str]) -> Iterator[_Case]:
    """One case for the audit, whose name never changes, and one for each error."""
    findings = weigh_audit(result)
    errors = fitting([item for item in findings if item.is_open], count=_MOST_FINDINGS, characters=_MOST_CHARACTERS)
    warnings = [item for item in findings if not item.is_open][:_MOST_WARNINGS]

    has_failed = wording.audit_failed(result)
    lines = [wording.audit_title(result), *wording.evidence(result)]
    if has_failed:
        lines += steps
    lines += [f"warning: {one_line(str(item))}" for item in warnings]
    lines += and_more(len(findings) - len(errors) - len(warnings), RUN_FILE, noun="finding")
    yield _Case("tests are kept", "failure" if has_failed else "passed", "\n".join(lines))
    yield from map(_finding_case, errors)


def _finding_case(item: Weighed) -> _Case:
    outcome: _Outcome = "failure" if item.weight == "failure" else "skipped"
    text = str(item)
    return _Case(name=text, outcome=outcome, text=text, path=item.finding.path, line=item.finding.line)


def _loop_outcome(entry: SubagentResult) -> _Outcome:
    if entry.fails_the_run:
        return "error" if entry.status in ("error", "interrupted") else "failure"
    return "passed" if entry.status in ("passed", "fixed") else "skipped"


def _criterion_cases(result: RunResult) -> Iterator[_Case]:
    for number, criterion in enumerate(result.criteria, 1):
        text = f"{wording.criterion_label(criterion)}\n{head_and_tail(criterion.evidence, 20_000)}".strip()
        name = f"{number}. {one_line(criterion.text, 160)}"
        if not criterion.verified:
            name += " (unverified)"
        yield _Case(name, "passed" if criterion.met else "failure", text)


def _run_case(result: RunResult, steps: Sequence[str]) -> _Case:
    text = "\n".join([wording.headline(result), *steps, *result.notices])
    if result.exit_code == 0:
        return _Case("verdict", "passed", text)
    return _Case("verdict", "error" if result.status in ("error", "interrupted") else "failure", text)


def _test_suite(suite: _Suite, result: RunResult) -> TestSuite:
    suite_name = one_line(suite.name) or "?"
    seen: Counter[str] = Counter()
    tests = []
    for case in suite.cases:
        title = one_line(case.name, 200)
        text = plain(case.text)
        seen[title] += 1
        if seen[title] > 1:  # GitLab drops a case whose name it has seen
            title += f" ({seen[title]})"
        test = TestCase(
            name=title, classname=suite_name, elapsed_sec=case.seconds, file=printable_path(case.path), line=case.line
        )
        message = one_line(text.partition("\n")[0], 200) or case.outcome
        # GitLab shows the text and not the message, so the text holds both.
        if case.outcome == "passed":
            test.stdout = text
        elif case.outcome == "skipped" or result.exit_code == 0:
            test.add_skipped_info(message, text)
        elif case.outcome == "error":
            test.add_error_info(message, text)
        else:
            test.add_failure_info(message, text)
        tests.append(test)
    # The usual schema for JUnit takes a time without zone or fraction.
    return TestSuite(suite_name, tests, timestamp=one_line(result.started[:19]))
