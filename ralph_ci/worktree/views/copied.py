"""A view at another path: one copy of the work tree, ignored folders included, that is put right before each use.

Nothing in it leads back. Editable installs, scripts' first lines and build folders name the work tree, so in links, in
untracked text files and in the command, its path becomes the copy's.
"""

import os
import re
import shutil
import stat
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from ralph_ci.core.runner import Background, Command, ProcessExit, Runner, Sink
from ralph_ci.core.trees import Contents
from ralph_ci.git.disk import signature_of
from ralph_ci.git.repository import GitProcess, Repository
from ralph_ci.system.bubblewrap import BubblewrapRunner
from ralph_ci.system.files import room_for_deep_folders
from ralph_ci.system.signals import stop_if_interrupted
from ralph_ci.worktree.dependencies import start_listing_ignored
from ralph_ci.worktree.views.layer import BYTECODE, NoView, steps, write_fresh

MOST_BYTES = 20 * 2**30
_LARGEST_TEXT = 16 * 2**20
_NEVER_COPIED = (".git", ".ralph-ci", BYTECODE)
_PYTHON_PROJECTS = ("pyproject.toml", "setup.py")
_GITS_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Copied:
    def __init__(
        self, repo: Repository, runner: Runner, folder: Path, linked: Mapping[str, Path], *, with_ignored: bool = True
    ) -> None:
        """`linked` are the links at the top whose folders are copied in their place."""
        self.root = folder / repo.root.name
        self._with_ignored = with_ignored
        self._left_out: set[str] = set()
        self._repo = repo
        self._linked = linked
        self._tracked = set(repo.start("ls-files", "-z").paths())
        self._cloned: dict[str, tuple[object, object]] = {}
        """Of each file, the original's and the copy's signature when they were alike."""
        self._size = 0
        places = {repo.root: self.root} | {folder: self.root / name for name, folder in linked.items()}
        self._places = {os.fsencode(old): os.fsencode(new) for old, new in places.items()}
        self._old_place = re.compile(rb"(?<![\w.-])(-[A-Z])?(%s)(?![\w.-])" % b"|".join(map(re.escape, self._places)))
        self._import_paths = [str(self.root / folder) for folder in _python_import_folders(self._tracked)]
        if isinstance(runner, BubblewrapRunner):
            walls = runner.walls
            runner = runner.within(walls._replace(tree=self.root, read_only=(*walls.read_only, repo.root)))
        self.runner: Runner = _Redirected(runner, self._moved_command)

    @room_for_deep_folders()
    def lay(self, files: Contents) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        self._size = 0
        if not self._with_ignored:
            self._left_out = set(start_listing_ignored(self._repo).files())
        self._mirror(str(self._repo.root), "")
        self._make_repository()
        for path, content in steps(self._repo.root, files):
            for folder in reversed(Path(path).parents[:-1]):
                if (self.root / folder).is_symlink() or (self.root / folder).is_file():
                    (self.root / folder).unlink()
            _remove(str(self.root / path))
            if content:
                write_fresh(self.root / path, content, self._repo.root / path)

    def _mirror(self, source: str, folder: str) -> None:
        """Makes `folder` of the copy, which is empty or ends with a slash, hold what `source` holds."""
        stop_if_interrupted()
        target = f"{self.root}/{folder}"
        os.chmod(target, 0o755)
        present = {entry.name: entry for entry in os.scandir(target)}
        for entry in _readable_entries(source):
            path = folder + entry.name
            if path in self._left_out:
                continue
            copy = present.pop(entry.name, None)
            if entry.is_dir(follow_symlinks=path in self._linked):
                if not (copy and copy.is_dir(follow_symlinks=False)):
                    _remove(target + entry.name)
                    os.mkdir(target + entry.name)
                self._mirror(os.path.realpath(entry) if path in self._linked else entry.path, f"{path}/")
                continue
            with suppress(FileNotFoundError, PermissionError):  # it has gone, or the check can't read it either
                self._mirror_file(entry, path, copy)
        for entry in present.values():
            _remove(entry.path)

    def _mirror_file(self, entry: os.DirEntry[str], path: str, copy: os.DirEntry[str] | None) -> None:
        status = entry.stat(follow_symlinks=False)
        self._size += status.st_size
        if self._size > MOST_BYTES:
            raise NoView(f"no overlay can be had here, and the work tree is over {MOST_BYTES >> 30} GiB to copy")
        if copy and self._cloned.get(path) == (signature_of(status), signature_of(copy.stat(follow_symlinks=False))):
            return
        target = f"{self.root}/{path}"
        if copy:
            _remove(target)
        if entry.is_symlink():
            os.symlink(self._moved_link(entry.path), target)
        elif not entry.is_file():
            return
        elif status.st_size > _LARGEST_TEXT:
            shutil.copy2(entry.path, target)
        else:
            with open(entry.path, "rb", buffering=0) as original, open(target, "xb") as clone:
                data = original.readall()
                clone.write(data if path in self._tracked or b"\0" in data else self._moved(data))
            os.chmod(target, stat.S_IMODE(status.st_mode))
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        self._cloned[path] = (signature_of(status), signature_of(os.lstat(target)))

    def _moved_link(self, link: str) -> bytes:
        text = os.readlink(link)
        destination = os.path.normpath(os.path.join(os.path.dirname(link), text))
        if not os.path.isabs(text) and destination.startswith(f"{self._repo.root}/"):
            return os.fsencode(text)
        real = os.fsencode(os.path.realpath(destination))
        # A virtualenv's `python` must go on naming the link that it was made with.
        return self._moved(real if self._old_place.match(real) else os.fsencode(destination))

    def _moved(self, data: bytes) -> bytes:
        if not any(place in data for place in self._places):
            return data
        return self._old_place.sub(lambda found: (found[1] or b"") + self._places[found[2]], data)

    def _moved_command(self, command: Command) -> Command:
        def moved(text: str) -> str:
            return os.fsdecode(self._moved(text.encode(errors="surrogateescape")))

        # The run's own files are not copied.
        env = {name: text if name.startswith("RALPH_LOOP_") else moved(text) for name, text in command.env.items()}
        if self._import_paths:  # for an editable install in an environment outside the work tree
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), *self._import_paths]))
        return command._replace(argv=list(map(moved, command.argv)), cwd=Path(moved(str(command.cwd))), env=env)

    def _make_repository(self) -> None:
        """One of its own, which borrows the real one's objects and knows no remote."""
        env = {name: value for name, value in self._repo.environment().items() if name not in _GITS_PLACES}
        clone = ("clone", "--quiet", "--mirror", "--shared", "--template=", "--origin=origin")
        commands = [
            (*clone, str(self._repo.root), ".git"),
            ("config", "--file=.git/config", "core.bare", "false"),
            ("config", "--file=.git/config", "--remove-section", "remote.origin"),
            ("config", "--file=.git/config", "user.name", "ralph-ci"),
            ("config", "--file=.git/config", "user.email", "view@ralph-ci.invalid"),
            ("read-tree", self._repo.head or "--empty"),
        ]
        for arguments in commands:
            GitProcess(arguments, self.root, env).output()


class _Redirected:
    """Another runner, which gets each command as `move` changes it."""

    def __init__(self, runner: Runner, move: Callable[[Command], Command]) -> None:
        self._runner = runner
        self._move = move

    def run(
        self,
        command: Command,
        *,
        timeout: float,
        on_stdout: Sink,
        on_stderr: Sink | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> ProcessExit:
        moved = self._move(command)
        return self._runner.run(
            moved, timeout=timeout, on_stdout=on_stdout, on_stderr=on_stderr, should_stop=should_stop
        )

    def start(self, command: Command, on_output: Sink) -> AbstractContextManager[Background]:
        return self._runner.start(self._move(command), on_output)


def _readable_entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if entry.name not in _NEVER_COPIED]
    except (FileNotFoundError, PermissionError):
        return []


def _python_import_folders(tracked: set[str]) -> list[Path]:
    """Each project's `src` where it has one, and else its own folder."""
    projects = {Path(path).parent for path in tracked if path.endswith(_PYTHON_PROJECTS) and path.count("/") < 3}
    code = [path for path in tracked if path.endswith(".py")]
    folders = []
    for project in sorted({Path(), *projects}):
        source = project / "src"
        if f"{source}/__init__.py" not in tracked and any(path.startswith(f"{source}/") for path in code):
            folders.append(source)
        elif project in projects and "test" not in str(project):
            folders.append(project)
    return folders


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        os.chmod(path, 0o700)  # a test may have left it read-only
        for name in os.listdir(path):
            _remove(f"{path}/{name}")
        os.rmdir(path)
    elif os.path.lexists(path):
        os.unlink(path)
