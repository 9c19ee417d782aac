"""A whole config, from its bytes."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ralph_ci.config.document import ConfigError, Fault, Pairs
from ralph_ci.config.keys import Tables, config_shape
from ralph_ci.config.prompt_files import Files, subagent_file_names
from ralph_ci.config.subagents import SubagentReader
from ralph_ci.config.validation import Settings, read_value
from ralph_ci.core.config import BASELINE_NAME, LAST_GATE, LONG_NAME_PREFIX, MAX_BASELINE_BYTES, Config, Rule, Subagent
from ralph_ci.core.errors import UsageError
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import did_you_mean, one_line

MAX_SUBAGENTS = 1_000
_MAX_COMPARED_NAMES = 2_000
"""For all suggestions together, since each compares a name with every known one."""

# To add a top-level key: describe it in `keys.config_shape`, give `Config` a field of that name with its default, and
# list it here. A key whose value needs more work gets a keyword in `parse_config`.
_PLAIN_KEYS = (
    "jobs",
    "max_calls",
    "tokens",
    "max_cost",
    "inherit_failures",
    "time_limit",
    "if_no_agent",
    "audit",
    "cross_check",
    "sandbox",
    "writable",
)


def parse_config(
    raw: bytes, path: str, files: Files, tables: Tables, *, agent: str | None = None, named: Sequence[str] = ()
) -> Config:
    """Reads and checks a config. Raises ConfigError with every fault.

    `agent` and `named` are the preset and the subagents that the command line asks for.
    """
    from ralph_ci.config.yaml_reader import read_document

    faults: list[Fault] = []
    top = read_value(read_document(raw, path), config_shape(tables), "the config", faults)
    if top is None:
        raise ConfigError(path, faults)
    if len(top.get("subagents", ())) > MAX_SUBAGENTS:
        raise ConfigError(path, [Fault(top.line_of("subagents"), f"there may be at most {MAX_SUBAGENTS:,} subagents.")])

    reader = SubagentReader(top, files, tables, agent, faults)
    roster = _Roster(top, files, reader, faults)
    for rule in top.get("rules", ()):
        for name in reader.entry_names(rule.get("run", ())):
            roster.require(name, rule.line_of("run", name))
    named = reader.entry_names(named)
    for name in named:
        roster.load(name, line=1)
    unknown = [name for name in named if not roster.has(name)]
    if "verify" in top:
        unknown = [name for name in unknown if name != LAST_GATE]
    subagents = roster.in_running_order()
    gate = reader.gate()
    goal_worker = reader.goal_worker()
    if faults:
        raise ConfigError(path, faults)
    if unknown:
        raise UsageError(roster.no_such(unknown[0]))

    configured = [subagent for subagent in subagents.values() if subagent.name in roster.configured]
    plain_values: dict[str, Any] = {key: top[key] for key in _PLAIN_KEYS if key in top}
    return Config(
        path=path,
        rules=tuple(_rule(rule, reader) for rule in top.get("rules", ())),
        subagents=subagents,
        gate=gate,
        goal_worker=goal_worker,
        baseline=files.read(BASELINE_NAME, MAX_BASELINE_BYTES + 1),
        warnings=reader.warnings,
        digest=_digest(raw, configured),
        ignore=Patterns(top.get("ignore", ())),
        protect=Patterns(top.get("protect", ())),
        test_paths=Patterns(top.get("test_paths", ())),
        **plain_values,
    )


def _rule(written: Settings, reader: SubagentReader) -> Rule:
    return Rule(
        paths=Patterns(written["paths"]),
        run=reader.entry_names(written["run"]),
        exclude=Patterns(written.get("exclude", ())),
        when=written.get("when", ()),
        line=written.node.line,
    )


def _digest(raw: bytes, subagents: Sequence[Subagent]) -> str:
    """A hash of the config, and of the prompt and context files that it brings in."""
    documents: list[object] = [(subagent.task, subagent.context) for subagent in subagents]
    documents += [subagent.file_rules for subagent in subagents if subagent.file_rules]
    return hashlib.sha256(raw + ascii(documents).encode()).hexdigest()


class _Roster:
    """The subagents under `subagents`, and those that need no entry because they have a file."""

    def __init__(self, top: Settings, files: Files, reader: SubagentReader, faults: list[Fault]) -> None:
        self._files = files
        self._reader = reader
        self._faults = faults
        self._entries: Settings = top.get("subagents", Settings(Pairs(1, ())))
        lines = {key.text or "": key.line for key, _ in self._entries.node.pairs}
        self.configured = set(lines)
        """The names that the config itself uses, as opposed to the command line."""
        self._subagents = {name: reader.read(name, own, lines[name]) for name, own in self._entries.items()}

    @cached_property
    def _names_with_files(self) -> set[str]:
        return subagent_file_names(self._files)

    def has(self, name: str) -> bool:
        return name in self.configured or name in self._subagents

    def load(self, name: str, line: int) -> None:
        """Reads a subagent that has no entry from its file, if it has one. Its faults are reported at `line`."""
        if self.has(name) or name == LAST_GATE:
            return
        if name.removeprefix(LONG_NAME_PREFIX) in self._names_with_files:
            self._subagents[name] = self._reader.read(name, Settings(Pairs(line, ())), line)

    def require(self, name: str, line: int) -> None:
        """Loads a subagent that the config names at `line`. It is a fault if there is none."""
        self.load(name, line)
        if self.has(name):
            self.configured.add(name)
        else:
            self._faults.append(Fault(line, self.no_such(name)))

    def no_such(self, name: str) -> str:
        """The message for an unknown name."""
        advice = ""
        known_count = len(self.configured) + len(self._names_with_files)
        if len(self._faults) * known_count < _MAX_COMPARED_NAMES:
            advice = did_you_mean(name, self.configured | self._names_with_files)
        return f"there is no subagent `{one_line(name, 60)}`. {advice}"

    def _line_of_after(self, name: str, other: str) -> int:
        own: Settings = self._entries.get(name, self._entries)
        return own.line_of("after", other)

    def in_running_order(self) -> dict[str, Subagent]:
        """The subagents in the config's order, but each behind those that it is `after`."""
        ordered: dict[str, Subagent] = {}
        for name in list(self._subagents):
            if name not in ordered:
                self._add_in_order(name, ordered)
        return ordered

    def _add_in_order(self, first: str, ordered: dict[str, Subagent]) -> None:
        """Adds what `first` is `after`, and then `first`. A chain may be too long for recursion."""
        trail = [first]
        waits_for = {first: list(self._subagents[first].after)}
        while trail:
            name = trail[-1]
            if not waits_for[name]:
                trail.pop()
                ordered[name] = self._subagents[name]
                continue
            other = waits_for[name].pop(0)
            line = self._line_of_after(name, other)
            self.require(other, line)
            if other in trail:
                cycle = [*trail[trail.index(other) :], other]
                self._faults.append(Fault(line, f"`after` makes a cycle: {one_line(' -> '.join(cycle))}."))
            elif other in self._subagents and other not in ordered:
                trail.append(other)
                waits_for[other] = list(self._subagents[other].after)
