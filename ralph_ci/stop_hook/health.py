"""What `doctor` says of the stop hooks."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from ralph_ci.core.config import Config
from ralph_ci.core.findings import Diagnosis
from ralph_ci.engine.routing import Router
from ralph_ci.stop_hook.adapters import ADAPTERS, EVENTS, Adapter
from ralph_ci.stop_hook.settings import disables_hooks, installed_events


def examine_agent_hooks(root: Path, config: Config) -> Iterator[Diagnosis]:
    """Nothing where no agent has the hooks."""
    adapters = [adapter for adapter in ADAPTERS.values() if installed_events(root, adapter)]
    if not adapters:
        return
    for adapter in adapters:
        yield _examine_settings(root, adapter)
    if shutil.which("ralph-ci") is None:
        step = "Install it for your user, as with pipx, or start the agent where it is on PATH."
        yield Diagnosis("warning", f"`ralph-ci` is not on PATH, so the stop hook checks nothing. {step}")
    if not _has_work_at_a_stop(config):
        step = "Add `stop` to the `when` of a rule with a quick check."
        yield Diagnosis("warning", f"No `fix` or `verify` runs for the trigger `stop`, only the audit. {step}")


def _examine_settings(root: Path, adapter: Adapter) -> Diagnosis:
    place = f"{adapter.title}: {adapter.settings_file}"
    installed = installed_events(root, adapter)
    for event in EVENTS:
        if event not in installed:
            return Diagnosis(
                "warning", f"{place} lacks the `{event}` hook. Run `ralph-ci install --agent {adapter.name}`."
            )
    if disables_hooks((root / adapter.settings_file).read_bytes()):
        return Diagnosis(
            "warning", f"{place} has the stop hook, but `disableAllHooks` switches it off. Remove that key."
        )
    return Diagnosis("ok", f"{place} has the stop hook. {adapter.advice}")


def _has_work_at_a_stop(config: Config) -> bool:
    router = Router(config, "stop")
    return any(router.rules_of(subagent) for subagent in router.subagents() if subagent.fix or subagent.verify)
