"""`codequality.json`, for the merge request widget and the diff in GitLab."""

import json

from ralph_ci.core.results import RunResult
from ralph_ci.core.text import one_line, printable_path
from ralph_ci.reports.findings import Weighed, Weight, fingerprinted, for_code_hosts
from ralph_ci.reports.folder import Logs

_SEVERITY: dict[Weight, str] = {"failure": "major", "advisory": "minor", "warning": "info", "mended": "info"}


def render(result: RunResult, _logs: Logs) -> bytes:
    issues = [_issue(item, fingerprint) for item, fingerprint in fingerprinted(for_code_hosts(result))]
    one_a_line = ",\n".join(map(json.dumps, issues))
    return f"[{one_a_line}]\n".encode()


def _issue(item: Weighed, fingerprint: str) -> dict[str, object]:
    return {
        "description": one_line(item.message, 1_000),
        "check_name": one_line(f"{item.subagent}/{item.rule}"),
        "fingerprint": fingerprint,
        "severity": _SEVERITY[item.weight],
        "location": {"path": printable_path(item.finding.path), "lines": {"begin": item.finding.line}},
    }
