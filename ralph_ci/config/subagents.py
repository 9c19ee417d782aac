"""One subagent, from its own keys, those of a bundled one, `defaults` and its prompt file."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ralph_ci.config import prompt_files
from ralph_ci.config.bundled import expand_bundled
from ralph_ci.config.faults import Fault
from ralph_ci.config.keys import Tables, subagent_shape
from ralph_ci.config.prompt_files import Files, PromptFile
from ralph_ci.config.validation import Settings, read_value
from ralph_ci.core.config import (
    DEFAULT_TIMEOUT,
    LAST_GATE,
    AgentSpec,
    CheckSpec,
    Command,
    Document,
    ServiceSpec,
    Subagent,
    command_text,
)
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import one_line

_TAKEN_AS_WRITTEN = ("call", "tests", "max_rounds", "timeout", "tokens", "batch", "cache", "required", "workdir")
_PRESET_ONLY = ("model", "shell", "args", "executable")
_PROMPT_KEYS = ("prompt", "prompt_file")


class Layers:
    """Settings from the most specific to the least."""

    def __init__(self, *layers: Settings | None) -> None:
        self.all = [layer for layer in layers if layer is not None]

    def holder(self, *keys: str) -> Settings | None:
        return next((layer for layer in self.all if any(key in layer for key in keys)), None)

    def get(self, key: str, default: Any = None) -> Any:
        holder = self.holder(key)
        if holder:
            return holder[key]
        return default

    def line_of(self, key: str, item: str | None = None) -> int:
        return (self.holder(key) or self.all[0]).line_of(key, item)


class SubagentReader:
    def __init__(
        self, top: Settings, files: Files, tables: Tables, agent_flag: str | None, faults: list[Fault]
    ) -> None:
        self._top = top
        self._files = files
        self._tables = tables
        self._agent_flag = agent_flag
        self._faults = faults
        self._defaults: Settings | None = top.get("defaults")

    def read(self, name: str, own: Settings, line: int) -> Subagent:
        known_faults = len(self._faults)
        layers = Layers(own, self._bundled(Layers(own, self._defaults)), self._defaults)
        subagent = self._without_task(name, layers)
        try:
            subagent = self._with_task(subagent, layers)
        except ValueError as error:
            self._faults.append(Fault(line, f"`{name}`: {error}."))
        if len(self._faults) == known_faults and all(layer.complete for layer in layers.all):
            self._faults += self._contradictions(subagent, layers, line)
        return subagent

    def gate(self) -> Subagent | None:
        inherited = Layers(self._defaults)
        timeout = inherited.get("timeout", DEFAULT_TIMEOUT)
        checks = read_checks(self._top.get("verify", ()), timeout)
        env = dict(inherited.get("env", {}))
        pass_env = inherited.get("pass_env", ())
        if not checks:
            return None
        return Subagent(LAST_GATE, verify=checks, timeout=timeout, env=env, pass_env=pass_env)

    def goal_worker(self) -> Subagent:
        layers = Layers(self._defaults)
        worker = self._without_task("goal", layers)._replace(agent=self._agent(layers))
        try:
            return worker._replace(context=self._context(layers, "", worker.agent))
        except ValueError as error:
            self._faults.append(Fault(self._top.line_of("defaults"), f"{error}."))
            return worker

    def _bundled(self, layers: Layers) -> Settings | None:
        user = layers.holder("uses", "with")
        if user is not None and "uses" in user:
            node = expand_bundled(user, self._faults)
            return node and read_value(node, subagent_shape(self._tables), user["uses"], self._faults)
        if user is not None and user.complete:
            self._faults.append(Fault(user.line_of("with"), "`with` sets up a bundled subagent. Name one with `uses`."))
        return None

    def _without_task(self, name: str, layers: Layers) -> Subagent:
        write = layers.get("write")
        service = layers.get("service")
        inherited_after = layers.holder("after") is self._defaults
        return Subagent(
            name,
            fix=tuple(fix if isinstance(fix, str) else fix.get("run", "") for fix in layers.get("fix", ())),
            verify=read_checks(layers.get("verify", ()), layers.get("timeout", DEFAULT_TIMEOUT)),
            service=ServiceSpec(**service) if service and service.complete else None,
            write=None if write is None else Patterns(write),
            per_file=bool(layers.get("per_file") or layers.get("batch")),
            inputs=Patterns(layers.get("inputs", ())),
            after=tuple(other for other in layers.get("after", ()) if other != name or not inherited_after),
            env={key: value for layer in reversed(layers.all) for key, value in layer.get("env", {}).items()},
            pass_env=layers.get("pass_env", ()),
            **{key: layers.get(key) for key in _TAKEN_AS_WRITTEN if layers.holder(key)},
        )

    def _with_task(self, subagent: Subagent, layers: Layers) -> Subagent:
        file, prompt = self._task(subagent.name, layers)
        if not file and not prompt:
            return subagent
        if file and not file.text and not prompt:
            raise ValueError(f"{file.path} holds no task")
        task = "\n\n".join(filter(None, [file and file.text, prompt]))
        agent = self._agent(layers)
        if file and agent and agent.use:
            agent = agent._replace(model=agent.model or file.model)
        if file and file.readonly and "write" not in layers.all[0]:
            subagent = subagent._replace(write=Patterns())
        context = self._context(layers, task, agent)
        return subagent._replace(task=task, prompt_file=file.path if file else None, agent=agent, context=context)

    def _task(self, name: str, layers: Layers) -> tuple[PromptFile | None, str | None]:
        holder = layers.holder(*_PROMPT_KEYS)
        if (holder is None or holder is self._defaults) and (
            found := prompt_files.find_subagent_file(self._files, name)
        ):
            return found, None
        if holder is None or "prompt_file" not in holder:
            return None, holder["prompt"] if holder else None
        file = prompt_files.read_prompt_file(self._files, holder["prompt_file"])
        if file is None:
            message = (
                f"`prompt_file`: there is no file {holder['prompt_file']}. Give its path from the repository's root."
            )
            self._faults.append(Fault(holder.line_of("prompt_file"), message))
        return file, holder.get("prompt")

    def _context(self, layers: Layers, task: str, agent: AgentSpec | None) -> tuple[Document, ...]:
        documents = []
        for wanted in layers.get("context", ()):
            found = prompt_files.find_context(self._files, wanted)
            if not found:
                message = f"`context`: there is no file, rule or skill `{one_line(wanted)}`. Give a path from the root."
                self._faults.append(Fault(layers.line_of("context", wanted), message))
            documents += found
        documents += prompt_files.referenced_context(self._files, task)
        for path in self._tables.hidden_instructions.get((agent and agent.use) or "", ()):
            if file := prompt_files.read_prompt_file(self._files, path):
                documents.append(Document(path, file.text))
        return tuple(dict.fromkeys(documents))

    def _agent(self, layers: Layers) -> AgentSpec | None:
        written = layers.get("agent", self._top.get("agent"))
        spec = None
        if isinstance(written, str):
            spec = AgentSpec(use=written)
        if isinstance(written, Settings):
            self._faults += _agent_faults(written)
            spec = AgentSpec(**{**written, "env": dict(written.get("env", {}))})
        if self._agent_flag and (spec is None or spec.use != self._agent_flag):
            return AgentSpec(use=self._agent_flag)
        return spec

    def _contradictions(self, subagent: Subagent, layers: Layers, line: int) -> list[Fault]:
        name = subagent.name
        faults = []
        if subagent.task and not subagent.agent and self._top.node.get("agent") is None:
            presets = ", ".join(self._tables.presets)
            faults.append(Fault(line, f"`{name}` has a prompt but no agent. Add `agent: NAME` at the top: {presets}."))
        if not (subagent.task or subagent.fix or subagent.verify):
            message = (
                f"`{name}` has nothing to do. Give it `prompt`, `fix` or `verify`, or write .cursor/agents/{name}.md."
            )
            faults.append(Fault(line, message))
        elif subagent.call == "on_failure" and not subagent.verify and (subagent.task or "call" in layers.all[0]):
            message = f"`{name}` has `call: on_failure` but no `verify` that could fail. Add a check, or remove `call`."
            faults.append(Fault(layers.line_of("call"), message))
        elif subagent.service and not subagent.verify and "service" in layers.all[0]:
            faults.append(Fault(layers.line_of("service"), f"`{name}` has a `service` but no `verify` that uses it."))
        return faults


def _agent_faults(agent: Settings) -> list[Fault]:
    if agent.complete and ("use" in agent) == ("command" in agent):
        return [Fault(agent.node.line, "`agent` takes either `use`, with a preset's name, or `command`.")]
    misplaced = [key for key in _PRESET_ONLY if key in agent and "command" in agent]
    return [
        Fault(agent.line_of(key), f"`{key}` is for presets. Put it into the `command` itself.") for key in misplaced
    ]


def read_checks(written: Sequence[str | Mapping[str, Any]], timeout: float) -> tuple[CheckSpec, ...]:
    checks: dict[str, CheckSpec] = {}
    for entry in written:
        settings: dict[str, Any] = {"run": entry} if isinstance(entry, str) else dict(entry)
        builtin = settings.pop("check", None)
        if builtin:
            run = None
        else:
            run = settings.pop("run", "")
        name = stem = one_line(settings.pop("name", builtin or _short_name(run or "")), 80)
        number = 1
        while name in checks:  # reports and the baseline tell checks apart by name
            number += 1
            name = f"{stem} ({number})"
        own_timeout = settings.pop("timeout", timeout)
        checks[name] = CheckSpec(name, run, builtin, settings, own_timeout)
    return tuple(checks.values())


def _short_name(command: Command) -> str:
    """The program and its subcommand, such as `ruff check`: a new flag then renames nothing in the baseline."""
    without_variables = re.sub(r"^(\w+=[\w./:-]* +)+", "", command_text(command).strip())
    words = re.match(r"(?:\S*/)?([\w.+-]+(?: -m)?(?: \w[\w./:-]*(?=\s|$)){0,2})(?![\w=])", without_variables)
    if not words:
        return "check"
    return words[1]
