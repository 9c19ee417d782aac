"""The repository, and plain git for every listing: GitPython is slow to import and trips over odd file names."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.text import one_line
from ralph_ci.system.process import spawn

Pending: TypeAlias = Callable[[], bytes]
"""A git command under way; calling it waits for the output."""

_OUR_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` rewrites the user's index
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_CHANGES_PATHSPECS = ("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")


class GitError(RalphError):
    def __init__(self, arguments: Sequence[str], stderr: bytes) -> None:
        self.said = one_line(stderr.decode(errors="replace"), 600)
        verb = next((word for word in arguments if not word.startswith("-") and "=" not in word), "")
        super().__init__(f"`git {verb}` failed: {self.said}")


def split_paths(listing: bytes) -> list[str]:
    """The names in a `-z` listing."""
    return os.fsdecode(listing).split("\0")[:-1]


def start_git(arguments: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes | None = None) -> Pending:
    try:
        if stdin is None:
            source = subprocess.DEVNULL
        else:
            source = subprocess.PIPE
        process = spawn(["git", *arguments], cwd=cwd, env=env, stdin=source)
    except FileNotFoundError:
        raise RalphError("git was not found. Install it, or put it on PATH.") from None

    def output() -> bytes:
        stdout, stderr = process.communicate(stdin)
        if process.returncode:
            raise GitError(arguments, stderr)
        return stdout

    return output


class Repository:
    def __init__(self, start: Path) -> None:
        """The repository that the folder `start` lies in."""
        env = {name: value for name, value in os.environ.items() if name not in _CHANGES_PATHSPECS} | _OUR_ENVIRONMENT
        question = ["rev-parse", "--show-object-format", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"]
        try:
            answer = os.fsdecode(start_git(question, start, env)()).removesuffix("\n").split("\n")
        except GitError as error:
            step = ". Run ralph-ci inside a work tree, or `git init` first."
            if "safe.directory" in error.said:
                step = ""
            raise UsageError(f"git can't work here: {error.said}{step}") from None
        if len(answer) != 4:
            raise UsageError("The repository's path holds a line break. Move it to a folder whose name has none.")
        self.hash_name = answer[0]
        self.root = Path(answer[1])
        self.git_dir = Path(answer[2])
        self.common_dir = (start / answer[3]).resolve()
        # `git commit -a` hands its hook a temporary index, by a path that may be relative.
        if env.get("GIT_INDEX_FILE"):
            self.index_file = self.root / env["GIT_INDEX_FILE"]
        else:
            self.index_file = self.git_dir / "index"
        locations = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self.root, "GIT_INDEX_FILE": self.index_file}
        self.env = env | {name: str(path) for name, path in locations.items() if name in env}

    def start(self, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> Pending:
        return start_git(arguments, self.root, {**self.env, **(env or {})}, stdin)

    def git(self, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> bytes:
        """Raises GitError on a non-zero exit."""
        return self.start(*arguments, env=env, stdin=stdin)()

    def ask(self, *arguments: str) -> str | None:
        """The output as text, or None where git says no."""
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

    @cached_property
    def empty_tree(self) -> str:
        return self.git("hash-object", "-t", "tree", "--stdin", stdin=b"").decode().strip()

    def read_at(self, commit: str, path: str) -> bytes | None:
        try:
            return self.git("cat-file", "blob", f"{commit}:{path}")
        except GitError:
            return None

    def relative(self, path: Path) -> str | None:
        """`path` from the root, with `/`; None when it lies outside. A link at its end is not followed."""
        absolute = Path(os.path.abspath(path))
        for candidate in (absolute.parent.resolve() / absolute.name, absolute.resolve()):
            if candidate.is_relative_to(self.root):
                if candidate == self.root:
                    return ""
                return candidate.relative_to(self.root).as_posix()
        return None
