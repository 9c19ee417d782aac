"""Finding an agent's program, and asking it for its version."""

import re
from collections.abc import Mapping
from pathlib import Path

from ralph_ci.agents.preset import Preset
from ralph_ci.core.config import AgentSpec
from ralph_ci.system.process import discard, run_process
from ralph_ci.system.programs import find_program

# Such as 1.2 or 1.2.3-beta.4, without the full stop of a sentence.
_VERSION = re.compile(r"\d+\.\d+[\w.+-]*(?<!\.)")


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


def version_of(program: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    """None when the program doesn't run, or names no version."""
    output = bytearray()

    def keep(chunk: bytes) -> None:
        output.extend(chunk[: 10_000 - len(output)])

    ending = run_process([program, "--version"], cwd=cwd, env=env, timeout=30, on_stdout=keep, on_stderr=discard)
    version = _VERSION.search(output.decode(errors="replace"))
    if version and ending.exit_code == 0:
        return version[0]
    return None
