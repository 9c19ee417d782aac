"""Reading one run of a suite: whether it loaded, and what its failures say."""

import re
from collections.abc import Collection

from ralph_ci.core.check import UNPARSED, CheckOutcome, TestCase
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line

# The lines of a failure's text that hold values, where its first line may only say that two things differ.
_VALUES = regex(
    r"""^(?:E\s+(?=assert\ )|E?[ \t]*(?!\s|assert))((?: assert[ ]
                    | [-+]\ ?(?![-+]|\ ?(?:Expected|Received|expected|actual))
                    | (?i:expected|received|actual|got|want)\b.{0,8}:
                    | \w+_test\.go:\d+:\  ).*\S)""",
    re.MULTILINE | re.VERBOSE,
)
_FAILS_TO_IMPORT = regex(
    r"\b(ImportError|ModuleNotFoundError|LoadError)\b|Cannot find (module|package)|does not provide an export"
)
_UNKNOWN_NAME = regex(
    r"""(?<!'NoneType'\ object)\ (?:has\ no|does\ not\ have\ the)\ attribute\ '(\w+)
      | unexpected\ keyword\ argument\ '(\w+) | (\w+)'?\)?\ is\ not\ (?:a\ function|a\ constructor|defined)
      | [uU]ndefined\ (?:method|function|constant)\ \W?(?:[\w\\]*[\\:])*(\w+)(?!.*\ for\ nil)
      | Class\ "(?:\w*\\)*(\w+)"\ not\ found | Unknown\ named\ parameter\ \$(\w+)
      | uninitialized\ constant\ [\w:]*?(\w+)$ | (\w+):\ (?:command\ )?not\ found""",
    re.VERBOSE,
)
_MOST_VALUES = 4


def ran(outcome: CheckOutcome) -> bool:
    """Whether any test did. A file that doesn't load is listed as a case too."""
    return any(
        case.outcome == "passed" or any(failure.rule == TEST_FAILED for failure in case.failures)
        for case in outcome.tests or ()
    )


def load_failures(outcome: CheckOutcome) -> list[Finding]:
    """What kept a file, or the whole suite, from loading or compiling."""
    if not ran(outcome):
        return outcome.failures
    of_tests = _failed_tests(outcome)
    return [found for found in outcome.failures if found.rule == UNPARSED and found.test and found.test not in of_tests]


def stopped_early(outcome: CheckOutcome) -> bool:
    """As with `pytest -x`. The tests that are missing then say nothing."""
    of_tests = _failed_tests(outcome)
    return any(finding.rule == UNPARSED and finding.test in of_tests for finding in outcome.findings)


def _failed_tests(outcome: CheckOutcome) -> set[tuple[str, ...]]:
    return {failure.test for case in outcome.tests or () for failure in case.failures if failure.rule == TEST_FAILED}


def in_brief(failure: Finding, outcome: CheckOutcome) -> str:
    """The failure with the values that it is about."""
    _, _, text = outcome.excerpts.get(failure, "").partition("\n")  # its first line is the finding itself
    values = [line for line in _VALUES.findall(text) if line.strip("-+ ") not in failure.message]
    shown = "; ".join(one_line(line, 80) for line in list(dict.fromkeys(values))[:_MOST_VALUES])
    message = one_line(failure.message, 300)
    return f"{message} ({shown})" if shown else message


def why_it_does_not_load(failure: Finding, outcome: CheckOutcome) -> str:
    errors = re.findall(r"(?m)^(?:E\s+)?(\w*(?:Error|Exception)\b.*|.*\berror\b.*)", outcome.excerpts.get(failure, ""))
    message = one_line(failure.message, 200)
    return message if not errors or errors[-1] in failure.message else f"{message} ({one_line(errors[-1], 200)})"


def lacks_a_name(case: TestCase, new_words: Collection[str]) -> bool:
    """Whether the test fails only for want of a name that the change brings. A crash that the change mends doesn't."""

    def is_for_a_name(failure: Finding) -> bool:
        unknown = _UNKNOWN_NAME.search(failure.message)
        is_new = unknown is not None and unknown[unknown.lastindex or 0] in new_words
        return is_new or _FAILS_TO_IMPORT.search(failure.message) is not None

    return bool(case.failures) and all(map(is_for_a_name, case.failures))
