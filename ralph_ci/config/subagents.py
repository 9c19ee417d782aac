"""One subagent, from its own keys, those of a bundled one, `defaults` and its prompt file."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ralph_ci.config import prompt_files
from ralph_ci.config.bundled import expand_bundled
from ralph_ci.config.document import Fault
from ralph_ci.config.keys import Tables, subagent_shape
from ralph_ci.config.prompt_files import Files, PromptFile
from ralph_ci.config.rules_and_skills import RulesAndSkills, lies_among_rules_and_skills
from ralph_ci.config.validation import Settings, read_value
from ralph_ci.core.config import (
    DEFAULT_TIMEOUT,
    LAST_GATE,
    AgentSpec,
    CheckSpec,
    CommandLine,
    Document,
    ServiceSpec,
    Subagent,
    command_text,
    entry_name,
)
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line

# To add a subagent's key: describe it in `keys.subagent_shape`, give `Subagent` a field of that name with its default,
# and list it here. A key whose value needs more work gets a keyword in `_without_task`.
_PLAIN_KEYS = (
    "call",
    "tests",
    "on_doubt",
    "challenge",
    "max_rounds",
    "timeout",
    "tokens",
    "retries",
    "batch",
    "cache",
    "required",
    "workdir",
    "pass_env",
)
_PRESET_ONLY = ("model", "shell", "args", "executable")
_LEADING_VARIABLES = regex(r"^(\w+=[\w./:-]* +)+")
_PROGRAM_AND_SUBCOMMAND = regex(
    r"""
    (?:\S*/)?                                # the program's folder
    (
        [\w.+-]+ (?:[ ]-m)?                  # the program, or `python -m`
        (?:[ ]\w[\w./:-]*(?=\s|$)){0,2}      # up to two plain words
    )
    (?![\w=])
    """,
    re.VERBOSE,
)


class Layers:
    """Settings from the most specific to the least."""

    def __init__(self, *layers: Settings | None) -> None:
        self.all = [layer for layer in layers if layer is not None]

    @property
    def own(self) -> Settings:
        """The subagent's own entry."""
        return self.all[0]

    def holder(self, *keys: str) -> Settings | None:
        """The most specific layer that sets any of `keys`."""
        return next((layer for layer in self.all if any(key in layer for key in keys)), None)

    def get(self, key: str, default: Any = None) -> Any:
        holder = self.holder(key)
        return default if holder is None else holder[key]

    def merged(self, key: str) -> dict[str, Any]:
        """The mappings that the layers have under `key`, as one. The most specific wins."""
        return {name: value for layer in reversed(self.all) for name, value in layer.get(key, {}).items()}

    def line_of(self, key: str, item: str | None = None) -> int:
        holder = self.holder(key) or self.own
        return holder.line_of(key, item)


class SubagentReader:
    """Builds the subagents of one config, and adds what is wrong with them to `faults`."""

    def __init__(
        self, top: Settings, files: Files, tables: Tables, agent_flag: str | None, faults: list[Fault]
    ) -> None:
        self._top = top
        self._files = files
        self._tables = tables
        self._agent_flag = agent_flag
        self._faults = faults
        self._defaults: Settings | None = top.get("defaults")
        self._team = RulesAndSkills(files)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._team.warnings

    def entry_names(self, names: Sequence[str]) -> tuple[str, ...]:
        """`names`, each once, with `subagent-NAME` as the entry that it means."""
        entries = self._top.get("subagents", ())
        return tuple(dict.fromkeys(entry_name(name, entries) for name in names))

    def read(self, name: str, own: Settings, line: int) -> Subagent:
        """The subagent whose entry, `own`, stands at `line`."""
        known_faults = len(self._faults)
        bundled = self._bundled(Layers(own, self._defaults))
        layers = Layers(own, bundled, self._defaults)
        subagent = self._without_task(name, layers)
        try:
            subagent = self._with_task(subagent, layers, bundled)
        except ValueError as error:
            self._faults.append(Fault(line, f"`{name}`: {error}."))
        # After another fault, a contradiction may only follow from it.
        if len(self._faults) == known_faults and all(layer.complete for layer in layers.all):
            self._faults += self._contradictions(subagent, layers, line)
        return subagent

    def gate(self) -> Subagent | None:
        """The last gate, if the config has a top-level `verify`."""
        inherited = Layers(self._defaults)
        timeout = inherited.get("timeout", DEFAULT_TIMEOUT)
        checks = read_checks(self._top.get("verify", ()), timeout)
        if not checks:
            return None
        return Subagent(
            name=LAST_GATE,
            verify=checks,
            retries=inherited.get("retries", 0),
            timeout=timeout,
            env=inherited.merged("env"),
            pass_env=inherited.get("pass_env", ()),
        )

    def goal_worker(self) -> Subagent:
        """What a goal starts from: `defaults` and the top-level agent, with no task."""
        layers = Layers(self._defaults)
        worker = self._without_task("goal", layers)._replace(agent=self._agent(layers))
        try:
            return worker._replace(context=self._context(layers, [], worker.agent))
        except ValueError as error:
            self._faults.append(Fault(self._top.line_of("defaults"), f"{error}."))
            return worker

    def _bundled(self, layers: Layers) -> Settings | None:
        """The keys that `uses` brings in."""
        entry = layers.holder("uses", "with")
        if entry is None:
            return None
        if "uses" not in entry:
            if entry.complete:
                message = "`with` sets up a bundled subagent. Name one with `uses`."
                self._faults.append(Fault(entry.line_of("with"), message))
            return None
        node = expand_bundled(entry, self._faults)
        if node is None:
            return None
        bundled: Settings | None = read_value(node, subagent_shape(self._tables), entry["uses"], self._faults)
        return bundled

    def _without_task(self, name: str, layers: Layers) -> Subagent:
        plain_values: dict[str, Any] = {key: layers.get(key) for key in _PLAIN_KEYS if layers.holder(key)}
        service = layers.get("service")
        return Subagent(
            name=name,
            fix=tuple(entry if isinstance(entry, str) else entry.get("run", "") for entry in layers.get("fix", ())),
            verify=read_checks(layers.get("verify", ()), layers.get("timeout", DEFAULT_TIMEOUT)),
            service=ServiceSpec(**service) if service and service.complete else None,
            write=Patterns(layers.get("write")) if layers.holder("write") else None,
            per_file=bool(layers.get("per_file") or layers.get("batch")),
            inputs=Patterns(layers.get("inputs", ())),
            after=self._after(name, layers),
            env=layers.merged("env"),
            **plain_values,
        )

    def _after(self, name: str, layers: Layers) -> tuple[str, ...]:
        after = self.entry_names(layers.get("after", ()))
        if layers.holder("after") is self._defaults:  # what `defaults` puts first doesn't wait for itself
            return tuple(other for other in after if other != name)
        return after

    def _with_task(self, subagent: Subagent, layers: Layers, bundled: Settings | None) -> Subagent:
        """Adds the task, its agent and its context, if there is a task. Raises ValueError for an unusable file."""
        file, prompt = self._task_sources(subagent.name, layers)
        has_bundled_task = bundled is not None and layers.holder("prompt", "prompt_file") is bundled
        if has_bundled_task:
            file = prompt_files.find_addition_to_bundled(self._files, subagent.name)
        if file is None and not prompt:
            return subagent
        if file and not file.text and not prompt:
            raise ValueError(f"{file.path} holds no task")

        parts = []
        if file and file.text:
            parts.append(Document(file.path, file.text))
        if prompt:
            parts.append(Document(f"The prompt of `{subagent.name}`", prompt))
        if has_bundled_task:
            parts.reverse()
        agent = self._agent(layers)
        subagent = subagent._replace(
            task="\n\n".join(part.text for part in parts), agent=agent, context=self._context(layers, parts, agent)
        )
        return subagent if file is None else self._with_file_settings(subagent, file, layers)

    def _with_file_settings(self, subagent: Subagent, file: PromptFile, layers: Layers) -> Subagent:
        """Applies the task file's front matter, and for one of Cursor's, the rules that Cursor would apply."""
        subagent = subagent._replace(prompt_file=file.path)
        agent = subagent.agent
        if agent and agent.use:
            subagent = subagent._replace(agent=agent._replace(model=agent.model or file.model))
        if file.readonly and "write" not in layers.own:
            subagent = subagent._replace(write=Patterns())
        reads_rules_itself = agent is not None and agent.use == "cursor"
        if reads_rules_itself or not file.path.startswith(".cursor/agents/"):
            return subagent
        context = dict.fromkeys([*subagent.context, *self._team.always_applied()])
        return subagent._replace(context=tuple(context), file_rules=self._team.file_rules)

    def _task_sources(self, name: str, layers: Layers) -> tuple[PromptFile | None, str | None]:
        """The prompt file and the `prompt`. A file named after the subagent goes before those of `defaults`."""
        holder = layers.holder("prompt", "prompt_file")
        if holder is None or holder is self._defaults:
            file = prompt_files.find_subagent_file(self._files, name)
            if file:
                return file, None
        if holder is None:
            return None, None
        if "prompt_file" not in holder:
            return None, holder["prompt"]
        path = holder["prompt_file"]
        file = prompt_files.read_prompt_file(self._files, path)
        if file is None:
            message = f"`prompt_file`: there is no file {path}. Give its path from the repository's root."
            self._faults.append(Fault(holder.line_of("prompt_file"), message))
        return file, holder.get("prompt")

    def _context(self, layers: Layers, task: Sequence[Document], agent: AgentSpec | None) -> tuple[Document, ...]:
        """What `context` lists, what the task names, and the instruction files that the preset won't read itself."""
        documents = []
        for wanted in layers.get("context", ()):
            matches = prompt_files.find_context(self._files, wanted)
            if not matches and (nested := self._team.find(f"@{wanted.removeprefix('@')}")):
                matches = [Document(nested.path, nested.text)]
            if not matches:
                message = f"`context`: there is no file, rule or skill `{one_line(wanted)}`. Give a path from the root."
                self._faults.append(Fault(layers.line_of("context", wanted), message))
            documents += matches
        listed_rules = [document for document in documents if lies_among_rules_and_skills(document.path)]
        documents += self._team.named_by([*task, *listed_rules])
        if agent and agent.use:
            for path in self._tables.hidden_instructions.get(agent.use, ()):
                if file := prompt_files.read_prompt_file(self._files, path):
                    documents.append(Document(path, file.text))
        return tuple(dict.fromkeys(documents))

    def _agent(self, layers: Layers) -> AgentSpec | None:
        """The configured agent, unless `--agent` names another."""
        written = layers.get("agent", self._top.get("agent"))
        spec = None
        if isinstance(written, str):
            spec = AgentSpec(use=written)
        elif isinstance(written, Settings):
            self._faults += _agent_faults(written)
            spec = AgentSpec(**written)  # its fields are named as the keys are
            spec = spec._replace(env=dict(spec.env))
        if self._agent_flag and (spec is None or spec.use != self._agent_flag):
            return AgentSpec(use=self._agent_flag)
        return spec

    def _contradictions(self, subagent: Subagent, layers: Layers, line: int) -> list[Fault]:
        """Faults in keys that are each valid, but make no sense together."""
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
        elif subagent.call == "on_failure" and not subagent.verify and (subagent.task or "call" in layers.own):
            message = f"`{name}` has `call: on_failure` but no `verify` that could fail. Add a check, or remove `call`."
            faults.append(Fault(layers.line_of("call"), message))
        elif subagent.service and not subagent.verify and "service" in layers.own:
            faults.append(Fault(layers.line_of("service"), f"`{name}` has a `service` but no `verify` that uses it."))
        return faults


def _agent_faults(agent: Settings) -> list[Fault]:
    if agent.complete and ("use" in agent) == ("command" in agent):
        return [Fault(agent.node.line, "`agent` takes either `use`, with a preset's name, or `command`.")]
    if "command" not in agent:
        return []
    return [
        Fault(agent.line_of(key), f"`{key}` is for presets. Put it into the `command` itself.")
        for key in _PRESET_ONLY
        if key in agent
    ]


def read_checks(written: Sequence[str | Mapping[str, Any]], timeout: float) -> tuple[CheckSpec, ...]:
    """The entries of a `verify`. Each gets a name of its own, by which reports and the baseline tell them apart."""
    checks: dict[str, CheckSpec] = {}
    for entry in written:
        check = _read_check(entry, timeout)
        name = check.name
        number = 1
        while name in checks:
            number += 1
            name = f"{check.name} ({number})"
        checks[name] = check._replace(name=name)
    return tuple(checks.values())


def _read_check(entry: str | Mapping[str, Any], default_timeout: float) -> CheckSpec:
    settings: dict[str, Any] = {"run": entry} if isinstance(entry, str) else dict(entry)
    builtin = settings.pop("check", None)
    run = None if builtin else settings.pop("run", "")
    name = settings.pop("name", builtin or _short_name(run or ""))
    timeout = settings.pop("timeout", default_timeout)
    cache = settings.pop("cache", False)
    # A baseline knows the check by this name, also where other secrets are set.
    name = one_line(name, 80, masked=False)
    return CheckSpec(name=name, run=run, builtin=builtin, settings=settings, timeout=timeout, cache=cache)


def _short_name(command: CommandLine) -> str:
    """The program and its subcommand, such as `ruff check`: a new flag then renames nothing in the baseline."""
    without_variables = _LEADING_VARIABLES.sub("", command_text(command).strip())
    words = _PROGRAM_AND_SUBCOMMAND.match(without_variables)
    return words[1] if words else "check"
