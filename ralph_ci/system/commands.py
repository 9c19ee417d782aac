"""From a configured command to the argument lists that run it."""

import os
import re
import shlex
from collections.abc import Callable, Container, Iterator, Mapping, Sequence

from ralph_ci.core.config import CommandLine, command_text, uses_placeholder
from ralph_ci.core.regex import regex
from ralph_ci.core.runner import NOT_FOUND, ProcessExit
from ralph_ci.core.text import one_line

REPORT_NAMES = {"junit": "junit.xml", "sarif": "results.sarif"}
# Linux caps one argument, and so a bash script, at 128 KiB.
_BYTES_OF_FILES_PER_CALL = 96 * 1024
# `{files}`, but not the shell's own `${files}`.
_PLACEHOLDER = r"(?<!\$)\{(?P<name>files|tests|junit|sarif)\}"
# A placeholder with the quotes that hug it; an escaped character; or what opens or closes a quote, subshell or comment.
_SHELL_TOKEN = regex(rf"""(?P<quote>["']?){_PLACEHOLDER}(?P=quote)|\\.|\$\(|(?<!\S)#|[()"'\n]""", re.DOTALL)
_CLOSER_OF = {"'": "'", '"': '"', "#": "\n", "(": ")", "$(": ")"}


def as_arguments(paths: Sequence[str], workdir: str) -> tuple[str, ...]:
    """`paths` as `{files}` gives them: relative to `workdir`, and never readable as an option."""
    return tuple(_as_argument(path, workdir) for path in paths)


def _as_argument(path: str, workdir: str) -> str:
    if workdir:
        path = os.path.relpath(f"/{path}", f"/{workdir}")
    return f"./{path}" if path.startswith(("-", "+", "@")) else path


def file_groups(command: CommandLine, files: Sequence[str]) -> Iterator[Sequence[str]]:
    """The `{files}` of each call that `command` needs. There is no call when it takes files and none is left."""
    if not uses_placeholder(command, "files"):
        yield ()
        return
    start = 0
    size = 0
    for index, path in enumerate(files):
        cost = len(os.fsencode(shlex.quote(path))) + 1
        if size + cost > _BYTES_OF_FILES_PER_CALL:
            yield files[start:index]
            start = index
            size = 0
        size += cost
    if files:
        yield files[start:]


def argv_for(command: CommandLine, values: Mapping[str, Sequence[str]]) -> list[str]:
    """`values` holds the paths for `files`, `tests`, `junit` or `sarif`; other braces are left alone."""
    used = {name: paths for name, paths in values.items() if uses_placeholder(command, name)}
    if not isinstance(command, str):
        return [filled for argument in command for filled in _fill_argument(argument, used)]
    # Paths travel in variables, so that no quoting in the user's script can turn a file's name into code.
    script = _fill_script(command, used, _variable_for)
    variables = "".join(f"ralph_{name}=({shlex.join(paths)}); " for name, paths in used.items())
    for name, paths in used.items():
        if not paths:  # printf would give an empty word
            variables += f"quoted_{name}=; "
        elif f"${{quoted_{name}}}" in script:
            variables += f"""printf -v quoted_{name} '%q ' "${{ralph_{name}[@]}}"; """
            variables += f"quoted_{name}=${{quoted_{name}% }}; "  # without the last blank
    return ["bash", "--norc", "-eo", "pipefail", "-c", variables + script]


def as_typed(command: CommandLine, files: Sequence[str] = (), tests: Sequence[str] = ()) -> str:
    """`command` as a person would type it into bash. Its reports go into a new private folder, outside the project."""
    script = _with_paths(command, {"files": files, "tests": tests})
    if not any(uses_placeholder(command, kind) for kind in REPORT_NAMES):
        return script

    def report(kind: str, quote: str, inside: str) -> str:
        path = f"$reports/{REPORT_NAMES[kind]}"
        if inside == '"':
            return f"{quote}{path}{quote}"
        if inside == "'":
            return f"""'"{path}"'""" if quote == "'" else f"""{quote}'"{path}"'{quote}"""
        return f'"{path}"'

    return f"reports=$(mktemp -d); {_fill_script(script, REPORT_NAMES, report)}"


def _with_paths(command: CommandLine, values: Mapping[str, Sequence[str]]) -> str:
    if not isinstance(command, str):
        return shlex.join(argv_for(command, values))
    if any(shlex.quote(path) != path for name in values if uses_placeholder(command, name) for path in values[name]):
        return argv_for(command, values)[-1]

    def words(name: str, quote: str, inside: str) -> str:
        kept = quote if inside in ("'", '"') else ""
        return f"{kept}{' '.join(values[name])}{kept}"

    return _fill_script(command, values, words).strip()


def _fill_argument(argument: str, values: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """A placeholder alone becomes one argument for each path. Inside a longer argument, the paths are shell-quoted."""
    alone = re.fullmatch(_PLACEHOLDER, argument)
    if alone and alone["name"] in values:
        return values[alone["name"]]

    def fill(placeholder: re.Match[str]) -> str:
        return shlex.join(values[placeholder["name"]]) if placeholder["name"] in values else placeholder[0]

    return [re.sub(_PLACEHOLDER, fill, argument)]


def _fill_script(script: str, names: Container[str], filling: Callable[[str, str, str], str]) -> str:
    """Outside quotes a placeholder is one word per path; inside, it is quoted for the shell of `sh -c "..."`."""
    openers: list[str] = []

    def fill(token: re.Match[str]) -> str:
        inside = openers[-1] if openers else ""
        if token["name"] in names:
            return filling(token["name"], token["quote"], inside)
        if _closes(token[0], inside):
            openers.pop()
        elif _opens(token[0], inside):
            openers.append(token[0])
        return token[0]

    return _SHELL_TOKEN.sub(fill, script)


def _variable_for(name: str, quote: str, inside: str) -> str:
    """What stands for a placeholder that has `quote` on both sides, within the construct that `inside` opened."""
    if inside == "'" and quote != "'":
        return f"""'"${{quoted_{name}}}"'"""
    if inside == '"' and quote != '"':
        return f"${{quoted_{name}}}"
    words = f'"${{ralph_{name}[@]}}"'
    if quote == inside:  # these quotes end the string before it and begin the next one, so they stay
        return f"{quote}{words}{quote}"
    return words


def _closes(token: str, inside: str) -> bool:
    if inside == "'" and token == "\\'":  # a backslash escapes nothing in single quotes
        return True
    return token == _CLOSER_OF.get(inside)


def _opens(token: str, inside: str) -> bool:
    if inside in ("'", "#"):
        return False
    if inside == '"':
        return token == "$("
    return token in _CLOSER_OF


def why_it_did_not_start(command: CommandLine, ending: ProcessExit, output: str) -> str:
    last_line = output.strip().rpartition("\n")[2]
    reason = one_line(last_line).rstrip(".") or "it gave no reason"
    step = "Install it, or put it on PATH" if ending.exit_code == NOT_FOUND else "Make it executable (chmod +x)"
    return f"`{one_line(command_text(command), 120)}` could not start (exit {ending.exit_code}): {reason}. {step}."
