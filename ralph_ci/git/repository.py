"""The repository, and plain git for every listing: GitPython is slow to import and trips over odd file names."""

import hashlib
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.text import one_line
from ralph_ci.git.readings import KeptFiles
from ralph_ci.git.settings import PROGRAMS_QUERY, Programs, with_settings, without_secrets
from ralph_ci.system.preloading import preload_while
from ralph_ci.system.process import end_group, spawn
from ralph_ci.system.signals import interrupted, stop_if_interrupted

_OUR_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` rewrites the user's index
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_PATHSPEC_VARIABLES = ("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
_LOCATION_FLAGS = ("--show-object-format", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
_OTHER_SYSTEMS = (".jj", ".hg", ".sl", ".svn", ".bzr", ".pijul", "_darcs", ".fslckout")
"""What marks the top of another version control system's workspace."""
_PARTIAL_CLONE_STEP = (
    "This is a partial clone, which fetches files as they are read: let git reach its remote. "
    "In CI, set RALPH_CI_TOKEN to a token that may read the repository."
)
_FIRING_HOOKS = ("apply", "diff", "read-tree", "update-index", "update-ref", "write-tree")
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 1.5
"""How long a signal lets a git command go on that was under way."""
_CLOSING_SECONDS = 15.0
"""For one that starts after the signal, to record what the run has changed."""


class GitError(RalphError):
    def __init__(self, arguments: Sequence[str], stderr: bytes) -> None:
        self.reason = one_line(stderr.decode(errors="replace"), 600)
        self.could_not_fetch = b"from promisor remote" in stderr
        """Whether a partial clone lacks an object, and its remote didn't give it."""
        cause = f"`git {_subcommand(arguments)}` failed: {self.reason}"
        super().__init__(f"{cause}. {_PARTIAL_CLONE_STEP}" if self.could_not_fetch else cause)


class GitResult(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class GitProcess:
    """A git command that starts at once, so that several can run side by side."""

    def __init__(self, arguments: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes | None = None) -> None:
        self._arguments = arguments
        with ExitStack() as opened:
            source: int | IO[bytes] = subprocess.DEVNULL
            if stdin is not None:
                # Not a pipe, since `communicate` doesn't go on writing after a time-out.
                source = opened.enter_context(tempfile.TemporaryFile())
                source.write(stdin)
                source.seek(0)
            try:
                self._process = spawn(["git", *arguments], cwd=cwd, env=env, stdin=source)
            except FileNotFoundError:
                raise RalphError("git was not found. Install it, or put it on PATH.") from None

    def result(self) -> GitResult:
        """Waits for git to end, with whatever status. Raises Interrupted where it keeps a signal waiting."""
        try:
            preload_while(lambda: self._process.poll() is None)
            stdout, stderr = self._wait()
        except BaseException:
            # With it goes whatever it waits for, such as a prompt for a passphrase.
            end_group(self._process)
            raise
        return GitResult(self._process.returncode, stdout, stderr)

    def abandon(self) -> None:
        """Ends git if it still runs, where its answer is not needed."""
        with self._process:
            self._process.terminate()

    def _wait(self) -> tuple[bytes, bytes]:
        grace = _CLOSING_SECONDS if interrupted() else _GRACE_SECONDS
        last_without_signal = time.monotonic()
        while True:
            with suppress(subprocess.TimeoutExpired):
                return self._process.communicate(timeout=_POLL_SECONDS)
            if not interrupted():
                last_without_signal = time.monotonic()
            elif time.monotonic() - last_without_signal > grace:
                stop_if_interrupted()

    def output(self) -> bytes:
        """Waits for git to end. Raises GitError on a non-zero exit."""
        result = self.result()
        if result.status != 0:
            raise GitError(self._arguments, result.stderr)
        return result.stdout

    def paths(self) -> list[str]:
        """The `output` of a `-z` listing, as names."""
        return split_paths(self.output())

    def files(self) -> list[str]:
        """The same, without the slash that git puts at the end of a nested repository or a folder."""
        return [path.removesuffix("/") for path in self.paths()]


class Repository:
    def __init__(self, start: Path) -> None:
        """The repository that the folder `start` lies in."""
        self.env = {name: value for name, value in os.environ.items() if name not in _PATHSPEC_VARIABLES}
        self.env.update(_OUR_ENVIRONMENT)

        programs_query = GitProcess(PROGRAMS_QUERY, start, self.env)
        try:
            hash_name, root, git_dir, common_dir = _locate(start, self.env)
        finally:
            self.programs = Programs.read(split_paths(programs_query.result().stdout))
        self.hash_name = hash_name
        self.kept: KeptFiles | None = None
        """What a mark has read and copied, which no `DiskTree` need read again."""
        self.head_start: Sequence[GitProcess] = ()
        """An `Index.start_scan` that a commit hook began before the program had loaded, for the first snapshot."""
        self.root = Path(root)
        self.git_dir = Path(git_dir)
        self.common_dir = (start / common_dir).resolve()
        # `git commit -a` hands its hook a temporary index, by a path that may be relative.
        self.index_file = self.root / (self.env.get("GIT_INDEX_FILE") or self.git_dir / "index")

        # From here on git runs in the root, where a path relative to `start` would lead astray.
        locations = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self.root, "GIT_INDEX_FILE": self.index_file}
        for name, path in locations.items():
            if name in self.env:
                self.env[name] = str(path)
        self._refuse_hidden_workspace(start.resolve())

    def _refuse_hidden_workspace(self, start: Path) -> None:
        """There git finds this repository but sees none of the workspace's files, so any edit would be green."""
        for folder in (start, *start.parents):
            if self.root not in folder.parents:
                return
            marks = [name for name in _OTHER_SYSTEMS if folder.name == name or os.path.lexists(folder / name)]
            listing = ("--literal-pathspecs", "ls-files", "--cached", "--others", "--exclude-standard", "--")
            if marks and not self.git(*listing, str(folder)):
                raise UsageError(
                    f"{folder} belongs to another version control system ({marks[0]}), and git ignores it, so no "
                    f"change there can be judged. Run ralph-ci in {self.root}, or in a `git worktree`."
                )

    def start(self, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> GitProcess:
        """Starts git in the root, with `env` added to the environment."""
        verb = _subcommand(arguments)
        if verb in _FIRING_HOOKS:
            self.reread_programs()
        if verb in ("config", "rev-parse"):  # they run no hook, and tell where the real ones are
            return GitProcess(arguments, self.root, without_secrets({**self.env, **(env or {})}), stdin)
        return GitProcess(arguments, self.root, self.environment(env), stdin)

    def environment(self, added: Mapping[str, str] | None = None, *, for_remote: bool = False) -> dict[str, str]:
        """That of a git command which runs no hook, and holds a token only where it may have to fetch or push."""
        env = without_secrets({**self.env, **(added or {})}, keep_tokens=for_remote or self.is_partial)
        return with_settings(env, self.programs.hooks_off)

    def reread_programs(self) -> None:
        """A check may have defined another hook by now."""
        now = Programs.read(split_paths(self.start(*PROGRAMS_QUERY).result().stdout))
        self.programs = self.programs._replace(hooks_off=now.hooks_off)

    def git(self, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> bytes:
        """Runs git and returns its output. Raises GitError on a non-zero exit."""
        return self.start(*arguments, env=env, stdin=stdin).output()

    def object_id(self, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> str:
        """Runs a git command that prints one object's id, and returns that."""
        return self.git(*arguments, env=env, stdin=stdin).decode().strip()

    def ask(self, *arguments: str) -> str | None:
        """The output as text, or None on a non-zero exit."""
        try:
            return os.fsdecode(self.git(*arguments)).removesuffix("\n")
        except GitError:
            return None

    def commit_id(self, revision: str) -> str | None:
        """None unless `revision` names a commit that is present."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    @cached_property
    def head(self) -> str | None:
        """`HEAD` when first asked for; None before the first commit."""
        return self.commit_id("HEAD")

    @property
    def is_partial(self) -> bool:
        """Whether git fetches the objects that this clone lacks when it needs them."""
        return self.programs.fetches_lazily

    def unreadable(self, what: str) -> RalphError:
        """The error for an object that git should have, and doesn't give."""
        step = _PARTIAL_CLONE_STEP if self.is_partial else "Check the repository with `git fsck`."
        return RalphError(f"git can't read {what}.", step=step)

    def id_of(self, data: bytes, kind: bytes = b"blob") -> str:
        """What git would call an object that holds `data`."""
        hasher = hashlib.new(self.hash_name, b"%s %d\0" % (kind, len(data)), usedforsecurity=False)
        hasher.update(data)
        return hasher.hexdigest()

    @property
    def empty_tree(self) -> str:
        return self.id_of(b"", b"tree")

    @property
    def hooks_folder(self) -> Path:
        """`core.hooksPath` where that is set; shared by linked worktrees."""
        return self.root / os.fsdecode(self.git("rev-parse", "--git-path", "hooks")).removesuffix("\n")

    def relative(self, path: Path) -> str | None:
        """`path` from the root, with `/`; None when it lies outside. A link at its end is not followed."""
        absolute = Path(os.path.abspath(path))
        for candidate in (absolute.parent.resolve() / absolute.name, absolute.resolve()):
            if candidate == self.root:
                return ""
            if candidate.is_relative_to(self.root):
                return candidate.relative_to(self.root).as_posix()
        return None


def split_paths(listing: bytes) -> list[str]:
    """The names in a `-z` listing."""
    return os.fsdecode(listing).split("\0")[:-1]


def _locate(start: Path, env: Mapping[str, str]) -> list[str]:
    """git's answer to each of `_LOCATION_FLAGS`."""
    try:
        output = GitProcess(["rev-parse", *_LOCATION_FLAGS], start, env).output()
    except GitError as error:
        problem = f"git can't work here: {error.reason}"
        if "safe.directory" in error.reason:  # git's own message names the next step
            raise UsageError(problem) from None
        raise UsageError(f"{problem}. Run ralph-ci inside a work tree, or `git init` first.") from None
    lines = os.fsdecode(output).removesuffix("\n").split("\n")
    if len(lines) != len(_LOCATION_FLAGS):
        raise UsageError("The repository's path holds a line break. Move it to a folder whose name has none.")
    return lines


def _subcommand(arguments: Sequence[str]) -> str:
    """The first word that is neither an option nor the `NAME=VALUE` of a `-c`."""
    for word in arguments:
        if not word.startswith("-") and "=" not in word:
            return word
    return ""
