"""A whole config, from its bytes."""

import hashlib
from collections.abc import Sequence

from ralph_ci.config.document import Pairs, read_document
from ralph_ci.config.faults import ConfigError, Fault
from ralph_ci.config.keys import Tables, config_shape
from ralph_ci.config.prompt_files import Files, subagent_file_names
from ralph_ci.config.subagents import SubagentReader
from ralph_ci.config.validation import Settings, read_value
from ralph_ci.core.config import BASELINE_NAME, LAST_GATE, MAX_BASELINE_BYTES, Config, Rule, Subagent
from ralph_ci.core.errors import UsageError
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import did_you_mean, one_line

MAX_SUBAGENTS = 1_000
_TAKEN_AS_WRITTEN = ("jobs", "max_calls", "tokens", "time_limit", "if_no_agent")


def parse_config(
    raw: bytes, path: str, files: Files, tables: Tables, *, agent: str | None = None, named: Sequence[str] = ()
) -> Config:
    """`agent` and `named` come from the command line. Raises ConfigError with every fault."""
    faults: list[Fault] = []
    top = read_value(read_document(raw, path), config_shape(tables), "the config", faults)
    if top is None:
        raise ConfigError(path, faults)
    if len(top.get("subagents", ())) > MAX_SUBAGENTS:
        raise ConfigError(path, [Fault(top.line_of("subagents"), f"there may be at most {MAX_SUBAGENTS:,} subagents.")])
    reader = SubagentReader(top, files, tables, agent, faults)
    roster = _Roster(top, files, reader, faults)
    for rule in top.get("rules", ()):
        for name in rule.get("run", ()):
            roster.require(name, rule.line_of("run", name))
    unknown = [name for name in named if not roster.finds(name, 1) and not (name == LAST_GATE and "verify" in top)]
    subagents = roster.in_running_order()
    gate = reader.gate()
    goal_worker = reader.goal_worker()
    if faults:
        raise ConfigError(path, faults)
    if unknown:
        raise UsageError(roster.no_such(unknown[0]))
    documents = [
        (subagent.task, subagent.context) for subagent in subagents.values() if subagent.name in roster.configured
    ]
    return Config(
        path,
        rules=tuple(map(_rule, top.get("rules", ()))),
        subagents=subagents,
        gate=gate,
        goal_worker=goal_worker,
        baseline=files.read(BASELINE_NAME, MAX_BASELINE_BYTES + 1),
        digest=hashlib.sha256(raw + ascii(documents).encode()).hexdigest(),
        ignore=Patterns(top.get("ignore", ())),
        protect=Patterns(top.get("protect", ())),
        test_paths=Patterns(top.get("test_paths", ())),
        **{key: top[key] for key in _TAKEN_AS_WRITTEN if key in top},
    )


def _rule(written: Settings) -> Rule:
    paths = Patterns(written["paths"])
    exclude = Patterns(written.get("exclude", ()))
    return Rule(paths, written["run"], exclude, written.get("when", ()), written.node.line)


class _Roster:
    """The subagents under `subagents`, and those that need no entry because they have a file."""

    def __init__(self, top: Settings, files: Files, reader: SubagentReader, faults: list[Fault]) -> None:
        self._files = files
        self._reader = reader
        self._faults = faults
        self._entries: Settings = top.get("subagents", Settings(Pairs(1, ())))
        lines = {key.text or "": key.line for key, _ in self._entries.node.pairs}
        self.configured = set(lines)
        self._found = {name: reader.read(name, own, lines[name]) for name, own in self._entries.items()}
        self._file_names: set[str] | None = None

    def _with_files(self) -> set[str]:
        if self._file_names is None:
            self._file_names = subagent_file_names(self._files)
        return self._file_names

    def finds(self, name: str, line: int) -> bool:
        if name in self.configured or name in self._found:
            return True
        if name == LAST_GATE or name.removeprefix("subagent-") not in self._with_files():
            return False
        self._found[name] = self._reader.read(name, Settings(Pairs(line, ())), line)
        return True

    def require(self, name: str, line: int) -> None:
        if self.finds(name, line):
            self.configured.add(name)
        else:
            self._faults.append(Fault(line, self.no_such(name)))

    def no_such(self, name: str) -> str:
        advice = ""
        if len(self._faults) < 10:
            advice = did_you_mean(name, self.configured | self._with_files())
        return f"there is no subagent `{one_line(name, 60)}`. {advice}"

    def _line_of_after(self, name: str, other: str) -> int:
        own: Settings = self._entries.get(name, self._entries)
        return own.line_of("after", other)

    def in_running_order(self) -> dict[str, Subagent]:
        ordered: dict[str, Subagent] = {}
        for first in list(self._found):
            if first in ordered:
                trail = []
            else:
                trail = [first]
            waiting = {first: list(self._found[first].after)}
            while trail:
                name = trail[-1]
                if not waiting[name]:
                    ordered[trail.pop()] = self._found[name]
                    continue
                other = waiting[name].pop(0)
                self.require(other, self._line_of_after(name, other))
                if other in trail:
                    cycle = one_line(" -> ".join([*trail[trail.index(other) :], other]))
                    self._faults.append(Fault(self._line_of_after(name, other), f"`after` makes a cycle: {cycle}."))
                elif other in self._found and other not in ordered:
                    trail.append(other)
                    waiting[other] = list(self._found[other].after)
        return ordered
