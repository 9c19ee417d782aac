"""What a prompt shows of a test run: each failure's own text, and nothing of the tests that passed."""

from ralph_ci.core.check import UNPARSED, CheckOutcome
from ralph_ci.core.findings import TEST_FAILED
from ralph_ci.core.text import head_and_tail

_LONGEST_FAILURE = 2_500


def failure_texts(outcome: CheckOutcome) -> str | None:
    """None where it takes the whole output: a linter's is all findings, and an unexplained failure may lie anywhere."""
    failures = [finding for finding in outcome.findings if finding.level == "error"]
    rules = {finding.rule for finding in failures}
    if TEST_FAILED not in rules or UNPARSED in rules:
        return None
    texts = []
    for finding in failures:
        excerpt = outcome.excerpts.get(finding, "").removeprefix(str(finding)).strip("\n")
        texts.append(f"{finding}\n{head_and_tail(excerpt, _LONGEST_FAILURE)}".rstrip())
    return "\n\n".join(texts)
