"""The history for programs."""

from typing import Any

from ralph_ci.core.history import Concern, History
from ralph_ci.core.results import as_json

FORMAT = 1


def to_json(history: History) -> dict[str, Any]:
    totals = history.totals
    return {
        "format": FORMAT,
        "since": history.since,
        "runs": [run._asdict() for run in history.runs],
        "totals": {
            "runs": totals.runs,
            "agent_calls": totals.agent_calls,
            "tokens": totals.tokens,
            "cost": totals.cost,
        },
        "subagents": [spending._asdict() for spending in history.spending],
        "open": [_finding(concern) for concern in history.of_kind("finding")],
        "flaky": [test._asdict() for test in history.flaky],
        "blockers": [_reason(concern) for concern in history.of_kind("blocker")],
        "no_verdict": [_reason(concern) for concern in history.of_kind("no-verdict")],
        "waiting": [_file(concern, "branch") for concern in history.of_kind("waiting")],
        "unjudged": [_file(concern, "subagent") for concern in history.of_kind("unjudged")],
    }


def _finding(concern: Concern) -> dict[str, Any]:
    return {"subagent": concern.owner, "since": concern.since, **as_json(concern.finding)}


def _reason(concern: Concern) -> dict[str, Any]:
    return {"subagent": concern.owner, "since": concern.since, "reason": concern.finding.message}


def _file(concern: Concern, owner_field: str) -> dict[str, Any]:
    return {owner_field: concern.owner, "since": concern.since, "path": concern.finding.path}
