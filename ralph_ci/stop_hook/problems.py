"""A stop's run as a list of problems, each with a key by which a later stop knows it again."""

import re
from collections import namedtuple
from collections.abc import Collection, Iterator

from ralph_ci.core.check import UNPARSED
from ralph_ci.core.config import Config
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.masking import mask
from ralph_ci.core.results import RunResult, SubagentResult
from ralph_ci.core.text import digest
from ralph_ci.stop_hook.decision import Judgement, Problem

_WHOLE_RUN = ""
"""In place of a subagent's name."""
# Open conversations hold digests of this tuple's text, its name included.
OldFailure = namedtuple("OldFailure", "path rule message")


def judgement_of(result: RunResult, config: Config) -> Judgement:
    problems = _shortcuts(result)
    judged: dict[str, Collection[str] | None] = {_WHOLE_RUN: None}
    outputs = {}
    for entry in result.subagents:
        # A run that was cut short has its own reason, and leaves subagents unfinished that are not at fault.
        if result.reason and not entry.check_failing:
            continue
        if entry.status != "skipped":
            judged[entry.name] = _files_seen(entry, config)
        if entry.fails_the_run:
            problems.extend(_problems_of(entry))
            # A linter's output would only repeat its findings.
            if any(finding.rule in (UNPARSED, TEST_FAILED) for finding in entry.findings):
                outputs[entry.name] = entry.check_output
    if result.reason:
        problems.append(_no_verdict(_WHOLE_RUN, result.reason))
    return Judgement(problems, judged, outputs, fixed_files=result.fixed_files, notices=result.notices)


def without_verdict(reason: str) -> Judgement:
    """For a stop at which nothing could run. Like a run's result, it is masked before it is stored."""
    return Judgement(problems=[_no_verdict(_WHOLE_RUN, mask(reason))], judged={_WHOLE_RUN: None}, outputs={})


def _shortcuts(result: RunResult) -> list[Problem]:
    if result.audit is None:
        return []
    errors = [finding for finding in result.audit.findings if finding.level == "error"]
    return [Problem("shortcut", _WHOLE_RUN, finding, _stored_key(finding)) for finding in errors]


def _files_seen(entry: SubagentResult, config: Config) -> Collection[str] | None:
    if all(check.takes_files for check in config.subagents[entry.name].verify):
        return frozenset(entry.files)
    return None


def _problems_of(entry: SubagentResult) -> Iterator[Problem]:
    errors = [finding for finding in entry.findings if finding.level == "error"]
    # A bare exit status says nothing of its cause, so the output tells one such failure from the next.
    output = digest(_without_numbers(entry.check_output))
    for finding in errors:
        if finding.rule == UNPARSED:
            key = digest(entry.name, _without_numbers(finding.message), output)
        else:
            key = _stored_key(finding, entry.name)
        yield Problem("failure", entry.name, finding, key)
    if entry.status == "error":
        yield _no_verdict(entry.name, entry.reason)
    elif not errors:  # as where two `fix` commands undo each other
        yield Problem("failure", entry.name, Finding(entry.reason), digest(entry.name, entry.status))


def _stored_key(finding: Finding, *subagent: str) -> str:
    path, rule, message, test = finding.key
    return digest(*subagent, OldFailure(path, rule, message), *test[:-1])


def _no_verdict(subagent: str, reason: str) -> Problem:
    return Problem("no verdict", subagent, Finding(reason), digest(subagent, _without_numbers(reason)))


def _without_numbers(text: str) -> str:
    """Times and line numbers change while a fault stays."""
    return re.sub(r"\d+", "N", text)
