"""Tells an edit to Codecov's settings after which a status passes with less coverage."""

import re
from typing import Any

from ralph_ci.core.regex import regex

FILES = regex(r"(\A|\A\.github/)\.?codecov\.ya?ml\Z")
_OFF = (False, "off", "no", "false")


def lowering(old: str, new: str) -> str | None:
    """How the status demands less, to follow its name; None if none surely does."""
    import yaml

    try:
        before, after = (_statuses(yaml.safe_load(text)) for text in (old, new))
    except (yaml.YAMLError, ValueError, RecursionError):  # Codecov refuses such a file, and goes on with the last one.
        return None
    for name, now in after.items():
        was = before.get(name, {})
        if _is_off(was):
            continue
        if _is_off(now):
            return f"`{name}` can no longer fail"
        for key, direction, usual in (("target", -1, None), ("threshold", 1, 0)):
            amounts = [_percentage(each.get(key), usual) for each in (was, now)]
            if amounts[0] is not None and amounts[1] is not None and (amounts[1] - amounts[0]) * direction > 0:
                return f"`{name}` has a more lenient {key} ({amounts[0]:g} → {amounts[1]:g})"
    return None


def _statuses(settings: Any) -> dict[str, dict[str, Any]]:
    """The default status of the project and of a patch. One that is switched off has `enabled: false`."""
    statuses = {}
    for name in ("project", "patch"):
        status = settings
        for key in ("coverage", "status", name, "default"):
            status = status.get(key, {}) if isinstance(status, dict) else status
        statuses[name] = status if isinstance(status, dict) else {"enabled": status}
    return statuses


def _is_off(status: dict[str, Any]) -> bool:
    return status.get("enabled") in _OFF or status.get("informational") is True


def _percentage(value: object, usual: float | None) -> float | None:
    number = re.fullmatch(r"(\d+\.?\d*)%?", str(value)) if isinstance(value, str | int | float) else None
    return float(number[1]) if number else usual
