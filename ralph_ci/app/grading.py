"""Grades any change's edits to tests, and to all else that judges it. It runs nothing and changes nothing."""

from ralph_ci import guards
from ralph_ci.core.config import Config
from ralph_ci.core.guard import ConfiguredCommand, GuardPolicy, Inspection
from ralph_ci.core.patterns import Patterns
from ralph_ci.workspace.difference import Head, open_difference
from ralph_ci.workspace.git import Repository

_USUAL_CHECKS = ("npm test", "make test")


def grade_change(repo: Repository, base: str, head: Head, config: Config | None = None) -> list[guards.Graded]:
    """Every edit from `base` (a commit or a tree's id) to `head` that is not of the grade *kept*."""
    ignore = Patterns()
    if config:
        ignore = config.ignore
    with open_difference(repo, base, head) as difference:
        inspection = Inspection(
            edits=difference.edits(ignore),
            policy=_policy(config),
            secrets=(),
            read_before=difference.read_before,
            read_after=difference.read_after,
            all_files=difference.files_before,
        )
        return guards.classify(inspection)


def _policy(config: Config | None) -> GuardPolicy:
    if config is None:
        commands = tuple(ConfiguredCommand(check, is_check=True) for check in _USUAL_CHECKS)
        return GuardPolicy(commands=commands, own_checks=_USUAL_CHECKS)
    policy = guards.policy_for(config, config.goal_worker)
    # No one subagent made the change, so every check judges it.
    checks = tuple(command.text for command in policy.commands if command.is_check)
    return policy._replace(workdir="", own_checks=checks)
