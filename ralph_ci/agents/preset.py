"""What makes a preset: how its CLI is found, started and read."""

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from ralph_ci.agents.transcript import Transcript
from ralph_ci.core.agent import AgentRequest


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
    key_prefixes: tuple[str, ...] = ("",)
    """Which of the known model keys it reads."""
    caveat: str | None = None
    """What the CLI may run although ralph-ci didn't allow it: a sentence that goes on from its name."""
    home_folder: str | None = None
    """Where its installer puts it, from the user's home. It is looked for there too, since PATH may lack that."""
    clouds: Mapping[str, str | None] = MappingProxyType({})
    """Of "Bedrock" and "Vertex", those that it can use, each with the variable that turns that on, if one must."""


def load_preset(name: str) -> Preset:
    preset: Preset = importlib.import_module(f"ralph_ci.agents.presets.{name}").PRESET
    return preset


def reach_root(request: AgentRequest, flag: str) -> list[str]:
    """A CLI keeps to the folder that it starts in; `flag` opens the rest of the repository to one in a `workdir`."""
    if request.cwd == request.root:
        return []
    return [flag, str(request.root)]
