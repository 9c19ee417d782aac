"""Doubts: edits that may be a shortcut, and that can't be told from a fix for certain."""

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import RunResult

CHANGE_REVERTED = "change-reverted"


def is_doubt(finding: Finding) -> bool:
    """Whether it doubts an edit that stayed. Under `on_doubt: fail` it is an error, and the edit was taken back."""
    if finding.source != "guard" or finding.level != "warning":
        return False
    return finding.rule == CHANGE_REVERTED or finding.rule.startswith("doubt-")


def doubts_of(result: RunResult) -> list[Finding]:
    """The run's doubts, each once."""
    findings = (finding for entry in result.subagents for finding in entry.findings)
    return list(dict.fromkeys(finding for finding in findings if is_doubt(finding)))
