"""From a configured command to the argument lists that run it."""

import os
import re
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ralph_ci.core.config import Command, command_text, uses_placeholder
from ralph_ci.core.text import one_line
from ralph_ci.system.process import NOT_FOUND, ProcessExit, Sink, run_process

# Linux caps one argument, and so a bash script, at 128 KiB.
_BYTES_OF_FILES_PER_CALL = 96 * 1024
_PLACEHOLDER = r"(?<!\$)\{(files|junit|sarif)\}"
_SHELL_TOKEN = re.compile(rf"""(["']?){_PLACEHOLDER}\1|\\.|\$\(|(?<!\S)#|[()"'\n]""", re.DOTALL)


def as_arguments(paths: Sequence[str], workdir: str) -> tuple[str, ...]:
    """`paths` as `{files}` gives them: relative to `workdir`, and never readable as an option."""
    relative: Iterable[str] = paths
    if workdir:
        relative = (os.path.relpath(f"/{path}", f"/{workdir}") for path in paths)
    return tuple(f"./{path}" if path.startswith(("-", "+", "@")) else path for path in relative)


def file_groups(command: Command, files: Sequence[str]) -> Iterator[Sequence[str]]:
    """The `{files}` of each call that `command` needs. There is no call when it takes files and none is left."""
    if not uses_placeholder(command, "files"):
        yield ()
        return
    start = size = 0
    for index, path in enumerate(files):
        cost = len(os.fsencode(shlex.quote(path))) + 1
        if size + cost > _BYTES_OF_FILES_PER_CALL:
            yield files[start:index]
            start = index
            size = 0
        size += cost
    if files:
        yield files[start:]


def argv_for(command: Command, values: Mapping[str, Sequence[str]]) -> list[str]:
    """`values` holds the paths for `files`, `junit` or `sarif`; other braces are left alone."""
    used = {name: paths for name, paths in values.items() if uses_placeholder(command, name)}
    if not isinstance(command, str):
        return [filled for argument in command for filled in _fill_argument(argument, used)]
    # Paths travel in variables, so that no quoting in the user's script can turn a file's name into code.
    script = _fill_script(command, used)
    variables = [f"ralph_{name}=({shlex.join(paths)}); " for name, paths in used.items()]
    variables += [
        f"""printf -v quoted_{name} '%q ' "${{ralph_{name}[@]}}"; quoted_{name}=${{quoted_{name}% }}; """
        for name in used
        if f"${{quoted_{name}}}" in script
    ]
    return ["bash", "--norc", "-eo", "pipefail", "-c", "".join(variables) + script]


def _fill_argument(argument: str, values: Mapping[str, Sequence[str]]) -> Sequence[str]:
    if (whole := re.fullmatch(_PLACEHOLDER, argument)) and whole[1] in values:
        return values[whole[1]]
    return [
        re.sub(_PLACEHOLDER, lambda found: shlex.join(values[found[1]]) if found[1] in values else found[0], argument)
    ]


def _fill_script(script: str, values: Mapping[str, Sequence[str]]) -> str:
    """Outside quotes a placeholder is one word per path; inside, it is quoted for the shell of `sh -c "..."`."""
    open_now: list[str] = []

    def fill(token: re.Match[str]) -> str:
        inside = ""
        if open_now:
            inside = open_now[-1]
        quote = token[1]
        name = token[2]
        if name not in values:
            _follow_quoting(open_now, inside, token[0])
            return token[0]
        if inside == "'" and quote != "'":
            return f"""'"${{quoted_{name}}}"'"""
        if inside == '"' and quote != '"':
            return f"${{quoted_{name}}}"
        closing = ""
        if quote == inside:
            closing = quote
        return f'{closing}"${{ralph_{name}[@]}}"{closing}'

    return _SHELL_TOKEN.sub(fill, script)


def _follow_quoting(open_now: list[str], inside: str, token: str) -> None:
    closer = {"'": "'", '"': '"', "#": "\n", "(": ")", "$(": ")"}
    if token == closer.get(inside) or (inside == "'" and token == "\\'"):
        open_now.pop()
    elif token in closer and inside not in ("'", "#") and (inside != '"' or token == "$("):
        open_now.append(token)


def run_command(
    command: Command, files: Sequence[str], *, cwd: Path, env: Mapping[str, str], timeout: float, on_output: Sink
) -> ProcessExit:
    """Runs every call of a command without report files; the worst ending counts."""
    worst = ProcessExit(0)
    deadline = time.monotonic() + timeout
    for group in file_groups(command, files):
        argv = argv_for(command, {"files": group})
        ending = run_process(argv, cwd=cwd, env=env, timeout=deadline - time.monotonic(), on_stdout=on_output)
        if ending.timed_out or ending.could_not_start:
            return ending
        if ending.exit_code:
            worst = ending
    return worst


def why_it_did_not_start(command: Command, ending: ProcessExit, output: str) -> str:
    said = one_line(output.strip().rpartition("\n")[2]).rstrip(".") or "it gave no reason"
    step = "Make it executable (chmod +x)"
    if ending.exit_code == NOT_FOUND:
        step = "Install it, or put it on PATH"
    return f"`{one_line(command_text(command), 120)}` could not start (exit {ending.exit_code}): {said}. {step}."
