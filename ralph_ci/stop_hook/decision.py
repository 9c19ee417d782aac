"""Whether an agent may stop. Nothing here does I/O."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.stop_hook.conversation import Block, Conversation, Failure

MOST_BLOCKS = 5


class Problem(NamedTuple):
    kind: Literal["shortcut", "failure", "no verdict"]
    """A shortcut is an edit to what judges the work: a weakened test, a suppression, the config, a check's script."""
    subagent: str
    finding: Finding
    key: str
    """Equal for the same problem in another run, also where its line has moved."""

    @property
    def failure(self) -> Failure:
        return Failure(self.subagent, self.finding.path, self.key)


class Judgement(NamedTuple):
    """What one stop found."""

    problems: Sequence[Problem]
    judged: Mapping[str, Collection[str] | None]
    """The subagents that ran, each with the only files that its checks saw; None where they see all."""
    outputs: Mapping[str, str]
    """What a subagent's failing checks printed, where that says more than its findings."""
    fixed_files: Sequence[str] = ()
    changed_tests: Sequence[Finding] = ()
    """Edits to the tests, or to what judges them, that the person should see but that block nothing."""
    older_edits: Sequence[Finding] = ()
    """The like from before the person's latest prompt, weakening ones too. They may be the person's own."""
    notices: Sequence[str] = ()
    """The run's, such as where it saved what a check overwrote."""


def together(judgements: Sequence[Judgement]) -> Judgement:
    """Those of several worktrees as one."""
    return Judgement(
        problems=[problem for each in judgements for problem in each.problems],
        judged={name: files for each in judgements for name, files in each.judged.items()},
        outputs={name: output for each in judgements for name, output in each.outputs.items()},
        fixed_files=[path for each in judgements for path in each.fixed_files],
        changed_tests=[finding for each in judgements for finding in each.changed_tests],
        older_edits=[finding for each in judgements for finding in each.older_edits],
        notices=[notice for each in judgements for notice in each.notices],
    )


def elsewhere(judgement: Judgement, root: str) -> Judgement:
    """As it is told to an agent that stands in another worktree than the one at `root`."""

    def named(subagent: str) -> str:
        return f"{subagent} in {root}".lstrip()

    def placed(findings: Sequence[Finding]) -> list[Finding]:
        return [finding._replace(path=f"{root}/{finding.path}") for finding in findings]

    return judgement._replace(
        problems=[problem._replace(subagent=named(problem.subagent)) for problem in judgement.problems],
        judged={named(name): files for name, files in judgement.judged.items()},
        outputs={named(name): output for name, output in judgement.outputs.items()},
        fixed_files=[f"{root}/{path}" for path in judgement.fixed_files],
        changed_tests=placed(judgement.changed_tests),
        older_edits=placed(judgement.older_edits),
    )


def blocking(conversation: Conversation, judgement: Judgement) -> list[Problem]:
    """The problems that send the agent back. With none, it may stop."""
    block = conversation.block
    if block and block.number >= MOST_BLOCKS:
        return []

    # Counted, so that a second problem with the wording of an excused one is still new.
    excused = Counter(failure.key for failure in conversation.excused)
    excused.update(block.told if block else ())
    problems = []
    for problem in judgement.problems:
        if excused[problem.key] > 0:
            excused[problem.key] -= 1
        else:
            problems.append(problem)
    return problems


def next_block(conversation: Conversation, judgement: Judgement, tree: str, summary: str) -> Block:
    number = 1
    told = Counter(problem.key for problem in judgement.problems if problem.kind != "failure")
    if conversation.block:
        number += conversation.block.number
        told |= Counter(conversation.block.told)
    failures = left_open(conversation, judgement)
    return Block(number=number, tree=tree, told=tuple(told.elements()), summary=summary, failures=failures)


def left_open(conversation: Conversation, judgement: Judgement) -> tuple[Failure, ...]:
    """What is excused once the agent is let go: all that is open now, and the older failures that nothing looked at.

    Shortcuts are not: they are judged against the mark, which then moves past them.
    """
    unseen = [failure for failure in conversation.excused if not _was_judged(failure, judgement)]
    seen = [problem.failure for problem in judgement.problems if problem.kind != "shortcut"]
    return (*unseen, *seen)


def _was_judged(failure: Failure, judgement: Judgement) -> bool:
    if failure.subagent not in judgement.judged:
        return False
    files = judgement.judged[failure.subagent]
    return files is None or not failure.path or failure.path in files
