"""Whether an agent is ready to be called."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph_ci.agents import call_agent
from ralph_ci.agents.preset import Preset, find_cli, load_preset, version_of, why_missing
from ralph_ci.core.agent import AgentReply, AgentRequest
from ralph_ci.core.config import AgentSpec
from ralph_ci.core.findings import Diagnosis
from ralph_ci.core.markers import CHANGED_FILE_LIST, CHANGED_FILES, OPEN_FAILURES, read_claim
from ralph_ci.core.masking import MODEL_KEYS
from ralph_ci.core.runner import Runner
from ralph_ci.core.text import counted, one_line

_LIVE_PROMPT = (
    "This is a test of the connection. Use no tool and change nothing. Answer with three lines: "
    f"`{OPEN_FAILURES}=0`, then `{CHANGED_FILES}=0`, then `{CHANGED_FILE_LIST}=none`.\n"
)
_LIVE_SECONDS = 120
# Unlike a model's key, these are not withheld from checks, which may need them too.
_CLOUD_CREDENTIALS = {
    "Bedrock": ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    "Vertex": ("GOOGLE_APPLICATION_CREDENTIALS",),
}


def examine_preset(runner: Runner, spec: AgentSpec, root: Path, env: Mapping[str, str]) -> Iterator[Diagnosis]:
    """Starts the CLI only to ask for its version."""
    preset = load_preset(spec.label)
    env = {**env, **spec.env}
    name = preset.name
    program = find_cli(preset, spec, root, env)
    if program is None:
        yield Diagnosis("problem", why_missing(preset, spec))
        return
    version = version_of(runner, preset, program, root, env)
    if version is None:
        yield Diagnosis("warning", f"{name}: `{program} --version` names no version. To reinstall: {preset.install}")
    elif preset.tried_version in (None, version):
        yield Diagnosis("ok", f"{name} {version} at {program}")
    else:
        yield Diagnosis("ok", f"{name} {version} at {program} (tried with {preset.tried_version})")
    yield from _sign_in(preset, env)
    if preset.caveat:
        yield Diagnosis("note", f"{name} {preset.caveat}")


def _sign_in(preset: Preset, env: Mapping[str, str]) -> list[Diagnosis]:
    name = preset.name
    ways = []
    keys = sorted(key for key in MODEL_KEYS if key.startswith(preset.key_prefixes) and env.get(key))
    if keys:
        ways.append(Diagnosis("ok", f"{name} may sign in with {', '.join(keys)}"))
    for cloud, switch in preset.clouds.items():
        if switch and env.get(switch, "").lower() in ("", "0", "false"):
            continue
        credentials = ", ".join(variable for variable in _CLOUD_CREDENTIALS[cloud] if env.get(variable))
        if credentials:
            ways.append(Diagnosis("ok", f"{name} may sign in to {cloud} with {credentials}, which checks see too"))
        elif switch:
            ways.append(Diagnosis("ok", f"{name} uses {cloud} ({switch}), with a key or this machine's login there"))
    no_key = f"{name} has no key in the environment, so it needs a saved login. {preset.sign_in}"
    return ways or [Diagnosis("note", no_key)]


def try_live(runner: Runner, spec: AgentSpec, root: Path, cwd: Path, env: Mapping[str, str]) -> Diagnosis:
    """One tiny call, review only."""
    with tempfile.TemporaryDirectory(prefix="ralph-ci-doctor-") as folder:
        reply = _call_live(runner, spec, root, cwd, env, Path(folder))
    name = one_line(spec.label, 60)
    if reply.failure:
        return Diagnosis("problem", f"{name}, live: {reply.failure.message}")
    if fault := read_claim(reply.answer).fault:
        return Diagnosis("warning", f"{name} answered a live call with `{one_line(reply.answer, 80)}`, but {fault}.")
    spent = counted(reply.tokens, "token") if reply.tokens else "usage unknown"
    return Diagnosis("ok", f"{name} answered a live call ({spent})")


def _call_live(
    runner: Runner, spec: AgentSpec, root: Path, cwd: Path, env: Mapping[str, str], folder: Path
) -> AgentReply:
    prompt_file = folder / "prompt.md"
    prompt_file.write_text(_LIVE_PROMPT)
    file_list = folder / "files.list"
    file_list.touch()
    loop_variables = {
        "RALPH_LOOP_SUBAGENT": "doctor",
        "RALPH_LOOP_ROUND": "1",
        "RALPH_LOOP_ROLE": "repair",
        "RALPH_LOOP_DEPTH": "1",
        "RALPH_LOOP_FILES": str(file_list),
        "RALPH_LOOP_PROMPT_FILE": str(prompt_file),
    }
    request = AgentRequest(
        runner=runner,
        spec=spec,
        prompt_file=prompt_file,
        root=root,
        cwd=cwd,
        env={**env, **loop_variables},
        files=(),
        read_only=True,
        timeout=_LIVE_SECONDS,
        log_dir=folder,
        on_activity=lambda _line: None,
    )
    return call_agent(request)
