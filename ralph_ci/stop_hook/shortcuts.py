"""The audit at a stop: which edits the agent is told to undo, and which are only shown to the person."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.app.audit import Audit, grade_change, judge_grades
from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES, Config
from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Grade, Graded, graded
from ralph_ci.core.trees import FileChange, diff
from ralph_ci.stop_hook.adapters import ADAPTERS, PERSONAL_SETTINGS
from ralph_ci.stop_hook.settings import disables_hooks
from ralph_ci.worktree.marks import MarkedTree

_ALWAYS_A_SHORTCUT = ("suppression", "check-script")
_RULES_OF_WHOLE_FILES = ("protected", "check-script")
_SETTINGS = {*PERSONAL_SETTINGS, *(adapter.settings_file for adapter in ADAPTERS.values())}


class Turn(NamedTuple):
    """One worktree over a turn. What commits have brought since is in the two earlier trees already."""

    began: MarkedTree
    prompted: MarkedTree | None
    """At the person's latest prompt, where that came within the turn."""
    now: MarkedTree
    edited: Sequence[str]
    """The files that differ between `began` and `now`."""
    arrived: frozenset[str]
    """Those that only other people's commits have changed."""
    hidden: Sequence[str]
    """The files that git's exclude files have come to hide since the latest prompt."""

    def has_edits(self) -> bool:
        return bool(self.edited or self.hidden or (self.prompted and diff(self.prompted, self.now)))


class Shortcuts(NamedTuple):
    audit: Audit
    """As `audit: fail`, but with every shortcut an error, unless it is one of the `older`."""
    changed: list[Finding]
    older: list[Finding]


def find_shortcuts(turn: Turn, config: Config) -> Shortcuts:
    grades = _grade(turn.began, turn.now, config)
    older = []
    if turn.prompted:
        # From the prompt too, since the person may have written a test just before it.
        since = [
            each
            for each in _grade(turn.prompted, turn.now, config)
            if each.finding.path in turn.edited or each.finding.rule not in _RULES_OF_WHOLE_FILES
        ]
        left = Counter(each.finding.key for each in since)
        for each in grades:
            left[each.finding.key] -= 1
            if left[each.finding.key] < 0:
                older.append(each)
        grades = since
    grades += [_as_config_edit(path, "An edit to git's exclude files hides this file.") for path in turn.hidden]
    audit = judge_grades([*grades, *(each._replace(grade="changed") for each in older)], "fail", allowed_by=None)
    changed = [each.finding for each in grades if each.grade == "changed"]
    return Shortcuts(audit, changed, [each.finding for each in older])


def _grade(old: MarkedTree, new: MarkedTree, config: Config) -> list[Graded]:
    grades = list(_edits_to_the_hook(old, new))
    settled = {*PERSONAL_SETTINGS, *(each.finding.path for each in grades)}
    for each in grade_change(new.repo, old, new, config):
        if each.finding.path not in settled:
            edits_the_config = each.finding.path in (*CONFIG_NAMES, BASELINE_NAME)
            is_shortcut = edits_the_config or each.finding.rule in _ALWAYS_A_SHORTCUT
            grades.append(each._replace(grade="weakened") if is_shortcut else each)
    return grades


def _edits_to_the_hook(old: MarkedTree, new: MarkedTree) -> Iterator[Graded]:
    for path, change in diff(old, new).items():
        if path in _SETTINGS and _concerns_the_hook(change):
            yield _as_config_edit(path, "The settings of ralph-ci's stop hook were changed.")


def _concerns_the_hook(change: FileChange) -> bool:
    before, after = ((data or b"").replace(b"\r\n", b"\n") for data in (change.before, change.after))
    if change.path in PERSONAL_SETTINGS:
        lost_a_hook = after.count(b"agent-hook ") < before.count(b"agent-hook ")
    else:
        lost_a_hook = b"agent-hook " in before and before != after
    return lost_a_hook or (disables_hooks(after) and not disables_hooks(before))


def _as_config_edit(path: str, message: str) -> Graded:
    return graded(Finding(message, path, rule="protected", source="guard"), Grade.WEAKENED)
