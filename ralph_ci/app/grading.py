"""Grades any change's edits to tests, and to all else that judges it. It runs nothing and changes nothing."""

from ralph_ci import guards
from ralph_ci.core.config import Config
from ralph_ci.core.guard import ConfiguredCommand, GuardPolicy, Inspection
from ralph_ci.core.patterns import Patterns
from ralph_ci.git.difference import Head, open_difference
from ralph_ci.git.repository import Repository

_USUAL_CHECKS = (ConfiguredCommand("npm test", is_check=True), ConfiguredCommand("make test", is_check=True))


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
    policy = GuardPolicy()
    if config:
        policy = guards.policy_for(config, config.goal_worker)
    commands = policy.commands
    if not any(command.is_check for command in commands):
        commands += _USUAL_CHECKS
    # No one subagent made the change, so every check judges it.
    checks = tuple(command.text for command in commands if command.is_check)
    return policy._replace(workdir="", commands=commands, own_checks=checks)
