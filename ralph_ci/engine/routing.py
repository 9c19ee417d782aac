"""Which files reach which subagent."""

import hashlib
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ralph_ci.core.config import LAST_GATE, Config, Rule, Subagent, Trigger


class Shard(NamedTuple):
    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def holds(self, name: str) -> bool:
        """Goes by the name alone, so that a file stays in its shard as others come and go."""
        name_hash = int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:8])
        return name_hash % self.total == self.number - 1


def parse_shard(text: str) -> Shard:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total)):
        raise ValueError(f"`{text}` is not I/N with I from 1 to N, such as 2/4")
    return Shard(int(number), int(total))


class Selection(NamedTuple):
    subagent: Subagent
    files: Sequence[str]
    why: str


class Router(NamedTuple):
    config: Config
    trigger: Trigger
    named: Sequence[str] = ()
    """The subagents on the command line. With any, no others run."""

    def subagents(self) -> list[Subagent]:
        """Those that may run, in order; the last gate is not one."""
        return [subagent for subagent in self.config.subagents.values() if self._may_run(subagent.name)]

    def last_gate(self) -> Subagent | None:
        return self.config.gate if self._may_run(LAST_GATE) else None

    def rules_of(self, subagent: Subagent) -> list[Rule]:
        """Its rules for this trigger. Naming a subagent overrides their `when`."""
        rules = [rule for rule in self.config.rules if subagent.name in rule.run]
        if self.named:
            return rules
        return [rule for rule in rules if not rule.when or self.trigger in rule.when]

    def matched(self, subagent: Subagent, sorted_paths: Sequence[str]) -> Sequence[str]:
        """The paths that its rules match. A named subagent without rules, like the last gate, matches everything."""
        rules = self.rules_of(subagent)
        if not rules and (self.named or subagent is self.config.gate):
            return sorted_paths
        return _union([_matched(rule, sorted_paths) for rule in rules])

    def select(self, changed: Sequence[str], all_files: Callable[[], Sequence[str]]) -> list[Selection]:
        """The subagents that the `changed` files select, in running order, and then the last gate."""
        selections = []
        for subagent in self.subagents():
            selection = self._by_rules(subagent, changed)
            if selection is None and self.named:
                selection = self._by_name(subagent, changed, all_files)
            if selection is not None:
                selections.append(selection)
        last_gate = self.last_gate()
        if last_gate and (changed or self.named):
            selections.append(Selection(last_gate, changed, "the last gate, on any change"))
        return selections

    def _may_run(self, name: str) -> bool:
        return not self.named or name in self.named

    def _by_rules(self, subagent: Subagent, changed: Sequence[str]) -> Selection | None:
        matches = []
        places = []
        for rule in self.rules_of(subagent):
            if files := _matched(rule, changed):
                matches.append(files)
                places.append(f"{' '.join(rule.paths.texts)} ({self.config.path}:{rule.line})")
        if not matches:
            return None
        return Selection(subagent, _union(matches), ", ".join(places))

    def _by_name(self, subagent: Subagent, changed: Sequence[str], all_files: Callable[[], Sequence[str]]) -> Selection:
        if not self.rules_of(subagent):
            return Selection(subagent, changed, "named, and has no rules: the whole change")
        files = self.matched(subagent, all_files())
        return Selection(subagent, files, "named, and no changed file matches: every file of its rules")


def _matched(rule: Rule, sorted_paths: Sequence[str]) -> list[str]:
    files = rule.paths.select(sorted_paths)
    excluded = set(rule.exclude.select(files))
    if not excluded:
        return files
    return [path for path in files if path not in excluded]


def _union(sorted_lists: Sequence[list[str]]) -> list[str]:
    if len(sorted_lists) == 1:
        return sorted_lists[0]
    return sorted(set().union(*sorted_lists))


def batches(subagent: Subagent, files: Sequence[str]) -> list[Sequence[str]]:
    """`files` in groups of `batch`, or all in one."""
    if not files:
        return []
    size = subagent.batch or len(files)
    return [files[start : start + size] for start in range(0, len(files), size)]


def share_of(selections: Sequence[Selection], shard: Shard) -> list[Selection]:
    """One shard's work. Files are dealt out where each is judged alone; any other subagent goes whole to one shard."""
    share = []
    for selection in selections:
        if selection.subagent.per_file and selection.files:
            files = [path for path in selection.files if shard.holds(path)]
            if files:
                share.append(selection._replace(files=files))
        elif shard.holds(selection.subagent.name):
            share.append(selection)
    return share
