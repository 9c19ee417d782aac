"""Which files and package scripts a shell command executes, as far as reading it can tell."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.guards.edits import BINARY_PROBE_LENGTH
from ralph_ci.guards.scripts.makefiles import included_files, recipe_lines
from ralph_ci.guards.scripts.shell import simple_commands

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_INTERPRETER = regex(r"python[\d.]*|pypy3?|node|tsx|ts-node|deno|php[\d.]*|ruby|perl|lua|Rscript|pwsh|awk|java")
_PACKAGE_MANAGERS = {"npm", "yarn", "pnpm", "bun", "turbo", "lerna", "run-s", "run-p", "npm-run-all", "composer"}
_EVERY_PACKAGE = regex(r"(-w|-ws|--workspaces?|workspaces?|-r|--recursive|--filter|-F|turbo|lerna)(=|$)")
_TASK_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "gmake": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml"),
    "rake": ("Rakefile",),
    "invoke": ("tasks.py",),
}
_ONLY_READS = {"--check", "-l"}
_TAKES_A_VALUE = {"-W", "-X", "-d", "-o", "-eo", "-euo", "-r", "--require", "--import", "--loader", "-cp"}
_SCRIPT_ALIASES = {"t": "test", "tst": "test"}
_TARGET = regex(r"\w[\w./:-]*")
# `$(dirname ...)`, `${0%/*}` or a variable, ahead of a slash.
_COMPUTED_FOLDER = regex(r"(\$\(dirname [^)]*\)|\$\{0%/\*\}|\$\{?\w+\}?)(?P<quote>\"?)(?=/)")
# The path of a program that judges the work, as opposed to being the work.
_JUDGE = regex(r"check|test|lint|verify|validate|(^|/)\.?(ci|scripts?|tools)/")
_MAX_DEPTH = 8


class Executed:
    """Follows commands into scripts, Makefiles and package scripts."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._followed: set[tuple[str, str]] = set()
        self.files: set[str] = set()
        """Some don't exist, and would be executed if they did."""
        self.package_scripts: set[tuple[str, str]] = set()
        """The manifest, or a pattern of manifests, and the pattern of a script's name."""
        self.python_modules: set[str] = set()
        self.targets: dict[str, list[str]] = {}
        """For each Makefile among `files`, the targets that are asked of it."""
        self.shell_scripts: set[str] = set()

    def follow(self, script: str, folder: str, depth: int = 0) -> None:
        if depth > _MAX_DEPTH or (script, folder) in self._followed:
            return
        self._followed.add((script, folder))
        for words, output_is_used in simple_commands(script):
            if words[0] in ("cd", "pushd") and len(words) > 1:
                if "$" not in words[1]:
                    folder = _join(folder, words[1])
            else:
                self._command(words, folder, depth, output_is_used)

    def _command(self, words: list[str], folder: str, depth: int, output_is_used: bool) -> None:
        program = posixpath.basename(words[0])
        arguments = words[1:]
        if program in _TASK_FILES:
            self._task_runner(program, arguments, folder, depth)
        elif program in _PACKAGE_MANAGERS:
            self._package_manager(words, folder, depth)
        elif program in (".", "source") and arguments:
            self._script(_join(folder, arguments[0]), folder, depth, is_shell=True)
        elif program in _SHELLS and (inline := _inline_script(arguments)):
            self.follow(inline, folder, depth)
        else:
            for path in self._programs(words, folder):
                is_shell = program in _SHELLS or path.endswith((".sh", ".bash")) or self._has_shell_shebang(path)
                # A program that a check's script starts may well be the very thing under test.
                if depth == 0 or _JUDGE.search(path) or (is_shell and not output_is_used):
                    self._script(path, folder, depth, is_shell)

    def _programs(self, words: list[str], folder: str) -> Iterator[str]:
        program = posixpath.basename(words[0])
        arguments = words[1:]
        if "/" in words[0]:
            yield _join(folder, words[0])
        if program not in _SHELLS and not _INTERPRETER.fullmatch(program):
            return
        for previous, word in zip(words, arguments, strict=False):
            if word in _ONLY_READS or word in ("-c", "-n") or (word in ("-e", "-p") and program not in _SHELLS):
                return
            if previous == "-m":
                self.python_modules.add(word.partition(".")[0])
                yield from (_join(folder, word.replace(".", "/") + end) for end in (".py", "/__main__.py"))
                return
            if not word.startswith("-") and previous not in _TAKES_A_VALUE and word not in ("run", "<"):
                yield _join(folder, word)
                return

    def _script(self, path: str, folder: str, depth: int, is_shell: bool) -> None:
        self.files.add(path)
        if is_shell:
            self.shell_scripts.add(path)
            # `$(dirname "$0")/x.sh` and `$HERE/x.sh` are taken to lie beside the script.
            beside = posixpath.relpath("/" + posixpath.dirname(path), "/" + folder)
            text = _COMPUTED_FOLDER.sub(lambda match: beside + match["quote"], self._text(path))
            self.follow(text, folder, depth + 1)

    def _task_runner(self, program: str, arguments: list[str], folder: str, depth: int) -> None:
        folder = _join(folder, _option(arguments, "-C", "--directory") or ".")
        named = _option(arguments, "-f", "--file", "--makefile", "--justfile", "--taskfile")
        todo = [_join(folder, named)] if named else [_join(folder, name) for name in _TASK_FILES[program]]
        targets = [word for word in arguments if _TARGET.fullmatch(word)]
        for path in todo:
            self.files.add(path)
            self.targets.setdefault(path, []).extend(targets)
            text = self._text(path).replace("\\\n", " ")
            for name in included_files(text):
                if _join(folder, name) not in todo:
                    todo.append(_join(folder, name))
            for line in recipe_lines(text, targets):
                self.follow(line, folder, depth + 1)

    def _package_manager(self, words: list[str], folder: str, depth: int) -> None:
        folder = _join(folder, _option(words, "--prefix", "--cwd", "--dir", "-C", "--working-dir", "-d") or ".")
        manifest = "composer.json" if words[0].endswith("composer") else "package.json"
        # The nearest manifest above counts, so a new one on the way there would take over.
        while folder and not folder.startswith(("/", "..")) and not self._text(_join(folder, manifest)):
            self.package_scripts.add((_join(folder, manifest), "*"))
            folder = posixpath.dirname(folder)
        path = _join(folder, manifest)
        manifests = _join(folder, f"*{manifest}") if any(_EVERY_PACKAGE.match(word) for word in words) else path

        patterns = _script_patterns(words[1:])
        self.package_scripts.update((manifests, pattern) for pattern in patterns)
        for name, script in scripts_of(self._text(path)).items():
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                for line in _script_lines(script):
                    self.follow(line, folder, depth + 1)

    def _has_shell_shebang(self, path: str) -> bool:
        return bool(re.match(r"#!.*\b(ba|z|da|k)?sh\b", self._text(path)))

    def _text(self, path: str) -> str:
        outside = not path or path.startswith(("/", "../")) or path == ".." or "\0" in path
        if outside:
            return ""
        content = self._read(path) or b""
        if b"\0" in content[:BINARY_PROBE_LENGTH]:
            return ""
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def executed_by_commands(inspection: Inspection) -> Executed:
    """What the policy's commands executed in the tree as it was before the edits."""
    executed = Executed(inspection.before.read)
    for command in inspection.policy.commands:
        executed.follow(command.text, command.workdir)
    return executed


def scripts_of(manifest: str) -> dict[str, object]:
    try:
        return dict(json.loads(manifest)["scripts"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, re.sub(r"^\$\{?PWD\}?/", "", path)))
    return "" if joined == "." else joined


def _option(words: list[str], *names: str) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=False):
        name, equals, value = word.partition("=")
        if name in names:
            return value if equals else following
    return None


def _inline_script(arguments: list[str]) -> str | None:
    """The script behind a shell's `-c`, which may be joined with other options."""
    options = [word for word in arguments if re.fullmatch(r"-[a-z]*c", word)]
    return _option(arguments, *options)


def _script_patterns(arguments: list[str]) -> list[str]:
    """The scripts that a package manager's arguments may name, with those that run before and after each."""
    patterns = []
    for word in arguments:
        if word == "--":
            break
        if not word.startswith("-"):
            name = _SCRIPT_ALIASES.get(word, word)
            patterns += [name, f"pre{name}", f"post{name}"]
    return patterns


def _script_lines(script: object) -> Iterator[str]:
    """A package script as shell commands. Composer's may be a list, in which `@name` runs another script."""
    lines = script if isinstance(script, list) else [script]
    for line in map(str, lines):
        if line.startswith("@php "):
            yield line.removeprefix("@")
        elif line.startswith("@"):
            yield "composer " + line.removeprefix("@")
        else:
            yield line
