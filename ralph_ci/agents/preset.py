"""What makes a preset: how its CLI is found, started and read."""

import importlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from ralph_ci.agents.transcript import Transcript
from ralph_ci.core.agent import AgentRequest
from ralph_ci.core.config import AgentSpec
from ralph_ci.core.runner import Command, Runner
from ralph_ci.system.environment import expanded_paths
from ralph_ci.system.programs import find_program

# Such as 1.2 or 1.2.3-beta.4, without the full stop of a sentence.
_VERSION = re.compile(r"\d+\.\d+[\w.+-]*(?<!\.)")


class Launch(NamedTuple):
    arguments: list[str]
    """Without the program, `--model` and the user's `args`, which are added for every preset alike."""
    env: Mapping[str, str | None] = MappingProxyType({})
    """None takes a variable away. The agent's `env` in the config has the last word."""
    prompt: str | None = None
    """Given in place of the prompt, where the CLI would misread that."""
    optional_flag: str | None = None
    """One of `arguments` that some versions lack. Where the CLI refuses it, the call is repeated without it."""


class Preset(NamedTuple):
    name: str
    programs: tuple[str, ...]
    tried_version: str | None
    install: str
    sign_in: str
    launch: Callable[[AgentRequest, Path], Launch]
    """Also takes a scratch folder, outside the repository, that lasts for the call."""
    transcript: type[Transcript]
    state: tuple[str, ...]
    """What it writes outside the repository, such as a renewed login. A path with an unset variable is left out."""
    key_variable: str = "ANTHROPIC_API_KEY"
    """The secret that `init` gives to a pipeline."""
    key_prefixes: tuple[str, ...] = ("",)
    """Which of the known model keys it reads."""
    caveat: str | None = None
    """What the CLI may run although ralph-ci didn't allow it: a sentence that goes on from its name."""
    obeys: tuple[str, ...] = ()
    """The files and folders that it runs or obeys with no switch against that, from the root or a `workdir`."""
    home_folder: str | None = None
    """Where its installer puts it, from the user's home. It is looked for there too, since PATH may lack that."""
    clouds: Mapping[str, str | None] = MappingProxyType({})
    """Of "Bedrock" and "Vertex", those that it can use, each with the variable that turns that on, if one must."""


def load_preset(name: str) -> Preset:
    preset: Preset = importlib.import_module(f"ralph_ci.agents.presets.{name}").PRESET
    return preset


def reach_root(request: AgentRequest, flag: str) -> list[str]:
    """A CLI keeps to the folder that it starts in; `flag` opens the rest of the repository to one in a `workdir`."""
    return [] if request.cwd == request.root else [flag, str(request.root)]


def state_paths(preset: Preset, env: Mapping[str, str]) -> list[Path]:
    return expanded_paths(preset.state, env)


def find_cli(preset: Preset, spec: AgentSpec, root: Path, env: Mapping[str, str]) -> str | None:
    if spec.executable:
        return find_program(spec.executable, root, env)
    for name in preset.programs:
        if program := find_program(name, root, env):
            return program
        if preset.home_folder and env.get("HOME"):
            in_home = Path(env["HOME"], preset.home_folder, name)
            if program := find_program(str(in_home), root, env):
                return program
    return None


def why_missing(preset: Preset, spec: AgentSpec) -> str:
    if spec.executable:
        cause = f"{preset.name} is not installed at `{spec.executable}`, or that file is not executable."
        return f"{cause} Correct `executable`, or install it: {preset.install}"
    return f"{preset.name} is not installed: `{preset.programs[0]}` is not on PATH. Install it: {preset.install}"


def version_of(runner: Runner, preset: Preset, program: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    """None when the program doesn't run, or names no version."""
    output = bytearray()

    def keep(chunk: bytes) -> None:
        output.extend(chunk[: 10_000 - len(output)])

    command = Command("agent", [program, "--version"], cwd, env, writes=state_paths(preset, env))
    ending = runner.run(command, timeout=30, on_stdout=keep, on_stderr=lambda _chunk: None)
    version = _VERSION.search(output.decode(errors="replace"))
    return version[0] if version and ending.exit_code == 0 else None
