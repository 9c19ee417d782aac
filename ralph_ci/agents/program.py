"""Finding an agent's program, and asking it for its version."""

import re
from collections.abc import Mapping
from pathlib import Path

from ralph_ci.agents.preset import Preset
from ralph_ci.core.config import AgentSpec
from ralph_ci.system.process import run_process
from ralph_ci.system.programs import find_program


def find_cli(preset: Preset, spec: AgentSpec, root: Path, env: Mapping[str, str]) -> str | None:
    names: tuple[str, ...] = preset.programs
    if spec.executable:
        names = (spec.executable,)
    return next(filter(None, (find_program(name, root, env) for name in names)), None)


def why_missing(preset: Preset, spec: AgentSpec) -> str:
    if spec.executable:
        cause = f"{preset.name} is not installed at `{spec.executable}`, or that file is not executable."
        return f"{cause} Correct `executable`, or install it: {preset.install}"
    return f"{preset.name} is not installed: `{preset.programs[0]}` is not on PATH. Install it: {preset.install}"


def version_of(program: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    """None when the program doesn't run, or names no version."""
    output = bytearray()

    def keep(chunk: bytes) -> None:
        output.extend(chunk[: 10_000 - len(output)])

    ending = run_process([program, "--version"], cwd=cwd, env=env, timeout=30, on_stdout=keep, on_stderr=lambda _: None)
    found = re.search(r"\d+\.\d+[\w.+-]*(?<!\.)", output.decode(errors="replace"))
    if found and ending.exit_code == 0:
        return found[0]
    return None
