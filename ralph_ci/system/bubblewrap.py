"""Running a command under bubblewrap: it sees no other process, and all is read-only but what its `Walls` open."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.runner import NOT_EXECUTABLE, NOT_FOUND, Command, ProcessExit, Sink
from ralph_ci.core.text import one_line
from ralph_ci.system.runner import LocalRunner

_TMP = Path("/tmp")
_PATH_IN_TMP = re.compile(r"""(?<![\w.])/tmp/[^/\s:;'"]+""")
# `--new-session` and `--die-with-parent` are left out. The runner starts a session with no terminal, and its watchdog
# kills the namespace's first process. With them, SIGTERM would act as SIGKILL, and no service could detach itself.
_NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", str(_TMP))
_OWN_COMPLAINT = b"bwrap: "
_START_KEPT = 1_000
_PROBE_SECONDS = 30


class Walls(NamedTuple):
    """All paths are real ones, with no link in them. Where two overlap, the deeper one counts."""

    tree: Path
    """The project: writable, unless it is among `overlays`."""
    writable: Sequence[Path] = ()
    read_only: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    """Each seems empty."""
    overlays: Mapping[Path, Sequence[Path]] = MappingProxyType({})
    """Folders whose writes are thrown away, each with the layers that are laid over it; the last one wins."""

    def conceal(self, folder: Path) -> bool:
        """Whether any of `folder` is kept from a command's sight."""
        return any(folder.is_relative_to(path) or path.is_relative_to(folder) for path in (*self.hidden, Path("/proc")))


class BubblewrapRunner(LocalRunner):
    """`/tmp` is each command's own. What the command or its environment names in the real one stays readable."""

    def __init__(self, walls: Walls) -> None:
        self.walls = walls
        self.program = shutil.which("bwrap")

    def within(self, walls: Walls) -> "BubblewrapRunner":
        """A runner of the same kind with other walls."""
        other = copy(self)
        other.walls = walls
        return other

    def probe(self, script: str = "true") -> str | None:
        """Why the shell's `script` can't run within these walls; None where it can."""
        if self.program is None:
            return "bubblewrap (`bwrap`) is not on PATH"
        output = bytearray()
        command = Command("check", ["/bin/sh", "-c", script], self.walls.tree, {"PATH": os.defpath})
        ending = self.run(command, timeout=_PROBE_SECONDS, on_stdout=output.extend)
        if ending.exit_code == 0:
            return None
        return one_line(output.decode(errors="replace"), 300).rstrip(".") or "bubblewrap gave no reason"

    def wrap(self, command: Command) -> AbstractContextManager[Command]:
        if self.program is None:
            raise RalphError("bubblewrap (`bwrap`) is not on PATH. Install it.")
        # Only with this capability may root start a bubblewrap of its own inside, as Codex does.
        capabilities = ["--cap-add", "CAP_SETFCAP"] if os.geteuid() == 0 else []
        options = [*_NAMESPACES, *capabilities, *_SYSTEM, *_mounts(self.walls, command), "--chdir", str(command.cwd)]
        temporary = {name: str(_TMP) for name in ("TMPDIR", "TMP", "TEMP") if name in command.env or name == "TMPDIR"}
        argv = [self.program, *options, "--", *command.argv]
        return nullcontext(command._replace(argv=argv, env={**command.env, **temporary}))

    def run(
        self,
        command: Command,
        *,
        timeout: float,
        on_stdout: Sink,
        on_stderr: Sink | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> ProcessExit:
        """bubblewrap ends with 1 where it can't start a command, which must not pass for that command's verdict."""
        start = bytearray()

        def read_errors(chunk: bytes) -> None:
            start.extend(chunk[: _START_KEPT - len(start)])
            (on_stderr or on_stdout)(chunk)

        ending = super().run(
            command,
            timeout=timeout,
            on_stdout=on_stdout if on_stderr else read_errors,
            on_stderr=read_errors if on_stderr else None,
            should_stop=should_stop,
        )
        if ending.exit_code != 1 or not start.startswith(_OWN_COMPLAINT):
            return ending
        return ProcessExit(NOT_FOUND if b"No such file" in start else NOT_EXECUTABLE)


def _mounts(walls: Walls, command: Command) -> Iterator[str]:
    """bubblewrap's options, parents first. Of two kinds for one path, the later one here counts."""
    opened = _existing([walls.tree, *walls.writable, *(path.resolve() for path in command.writes)])
    opened = [path for path in opened if path not in walls.overlays]
    hidden = [path for path in _existing(walls.hidden) if path not in opened]
    read_only = _existing(walls.read_only)
    named = [] if _TMP in opened else _existing(_named_in_tmp(command, [walls.tree, *walls.read_only]))

    mounts = {path: _bind("--ro-bind", path) for path in named}
    mounts |= {path: _bind("--bind", path) for path in [*_parents_within(opened, [*read_only, *hidden]), *opened]}
    mounts |= {path: _hide(path) for path in hidden}
    mounts |= {path: _overlay(path, layers) for path, layers in walls.overlays.items()}
    mounts |= {path: _bind("--ro-bind", path) for path in read_only}
    for path in sorted(mounts):
        yield from mounts[path]
    # Only now, since what is opened inside a hidden folder needs a place to be mounted on.
    for path in hidden:
        if "--tmpfs" in mounts[path]:
            yield from ("--remount-ro", str(path))


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if os.path.exists(path)]


def _bind(option: str, path: Path) -> list[str]:
    return [option, str(path), str(path)]


def _hide(path: Path) -> list[str]:
    return ["--tmpfs", str(path)] if path.is_dir() else ["--dev-bind", os.devnull, str(path)]


def _overlay(path: Path, layers: Sequence[Path]) -> list[str]:
    sources = [word for source in (path, *layers) for word in ("--overlay-src", str(source))]
    return [*sources, "--tmp-overlay", str(path)]


def _parents_within(opened: Sequence[Path], guarded: Sequence[Path]) -> Iterator[Path]:
    """The writable folders above `guarded`. As mounts, they can't be renamed to put something else in their place."""
    for path in guarded:
        below: list[Path] = []
        for parent in path.parents:
            if parent in guarded:
                break
            if parent in opened:
                yield from below
                break
            below.append(parent)


def _named_in_tmp(command: Command, paths: Sequence[Path]) -> set[Path]:
    """The entries of the real `/tmp` that hold what the command needs. To mount them all would take seconds."""
    texts = [*command.argv, *command.env.values()]
    names = [*map(str, [*paths, command.cwd]), sys.prefix]
    names += [part for text in texts if text.startswith(f"{_TMP}/") for part in text.split(os.pathsep)]
    names += [name for text in texts for name in _PATH_IN_TMP.findall(text)]
    entries = set()
    for name in names:
        with suppress(ValueError, IndexError):
            entries.add(_TMP / Path(os.path.normpath(name)).relative_to(_TMP).parts[0])
    return entries
