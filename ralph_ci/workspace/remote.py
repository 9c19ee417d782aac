"""Talking to a remote: fetching just enough history, and pushing, never by force."""

import base64
import os
import re
import subprocess
import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple, cast

from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import one_line
from ralph_ci.system.signals import stop_if_interrupted
from ralph_ci.workspace.git import Repository

_SECONDS_ALLOWED = 600
_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
# With an empty refmap, no ref is updated: what was fetched is known by its id.
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")
_NO_ACCESS = re.compile(r"error: 40[13]\b|denied|authentication failed|could not read username|not allowed", re.I)
_MOVED = re.compile(r"\(fetch first\)|\(non-fast-forward\)|but expected|reference already exists")


class RemoteError(RalphError):
    """The remote can't be reached, or refused."""


class Moved(RemoteError):
    """A ref on the remote holds commits that the push would have dropped."""


class Answer(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


def token_settings(server: str, user: str, token: str) -> dict[str, str]:
    """Git settings that present `token` to `server` and to no other, in place of what the checkout has stored."""
    if not token or not server:
        return {}
    credentials = base64.b64encode(f"{user}:{token}".encode()).decode()
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + 2)}
    for index, value in enumerate(("", f"Authorization: Basic {credentials}"), first):
        env |= {
            f"GIT_CONFIG_KEY_{index}": f"http.{server.rstrip('/')}/.extraheader",
            f"GIT_CONFIG_VALUE_{index}": value,
        }
    return env


def run_git(repo: Repository, *arguments: str, env: Mapping[str, str] = MappingProxyType({})) -> Answer:
    """For git commands that may take long or whose exit status tells something. No hook runs: it would see a token."""
    import git

    command = ["git", "-c", f"core.hooksPath={os.devnull}", *arguments]
    running = git.Git(repo.root).execute(command, as_process=True, env={**repo.env, **env})
    process = cast("subprocess.Popen[bytes]", running.proc)
    deadline = time.monotonic() + _SECONDS_ALLOWED
    try:
        while time.monotonic() < deadline:
            try:
                stdout, stderr = process.communicate(timeout=0.1)
                return Answer(process.returncode, stdout, stderr)
            except subprocess.TimeoutExpired:
                stop_if_interrupted()
    finally:
        process.terminate()
    return Answer(1, b"", f"no answer in {_SECONDS_ALLOWED} seconds".encode())


class Remote(NamedTuple):
    repo: Repository
    name: str = "origin"
    env: Mapping[str, str] = MappingProxyType({})
    """See `token_settings`."""

    def tip(self, ref: str) -> str | None:
        """Where the full `ref` points on the remote; None when the remote has no such ref."""
        listing = os.fsdecode(self._git("ls-remote", "--", self.name, ref))
        return next((line.split("\t")[0] for line in listing.splitlines() if line.endswith(f"\t{ref}")), None)

    def fetch_ref(self, ref: str) -> str | None:
        """`tip`, with that commit present afterwards."""
        commit = self.tip(ref)
        if commit:
            self.fetch_commit(commit, ref)
        return commit

    def fetch_commit(self, commit: str, within: str | None = None) -> None:
        """`within` is a ref that holds it, for servers that hand out no commit by its id."""
        if self.repo.commit_id(commit):
            return
        try:
            self._fetch(commit, depth="--depth=1")
        except RemoteError:
            if within is None:
                raise
            for depth in ("--depth=1", *_DEEPER):
                self._fetch(within, depth=depth)
                if self.repo.commit_id(commit):
                    return
            raise

    def merge_base(self, one: str, other: str) -> str | None:
        """Of two commits that are present. A shallow clone is deepened until no cut can hide a better one."""
        for depth in _DEEPER:
            cuts = self._cuts()
            if not cuts or cuts.isdisjoint(self.repo.git("rev-list", f"{one}...{other}").decode().split()):
                break
            try:
                self._fetch(one, other, depth=depth)
            except RemoteError:
                self._fetch("+refs/heads/*:refs/remotes/origin/*", depth=depth)
        return self.repo.ask("merge-base", one, other)

    def push(self, commits: Mapping[str, str]) -> None:
        """Moves each full ref forward to its commit: all of them, or none."""
        flags = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no", *["--atomic"] * (len(commits) > 1)]
        self._git("push", *flags, "--", self.name, *(f"{commit}:{ref}" for ref, commit in commits.items()))

    def _cuts(self) -> set[str]:
        shallow = self.repo.common_dir / "shallow"
        if shallow.exists():
            return set(shallow.read_text().split())
        return set()

    def _fetch(self, *wanted: str, depth: str) -> None:
        # A depth would make a full clone shallow.
        self._git(*_FETCH, *([depth] if self._cuts() else []), "--", self.name, *wanted)

    def _git(self, verb: str, *arguments: str) -> bytes:
        answer = run_git(self.repo, verb, *arguments, env=self.env)
        if answer.status == 0:
            return answer.stdout
        refusals = [line.rpartition(b"\t")[2] for line in answer.stdout.splitlines() if line.startswith(b"!")]
        lines = [*refusals, *(line for line in answer.stderr.splitlines() if not line.startswith(b"hint:"))]
        said = one_line(b" ".join(lines).decode(errors="replace"), 500).rstrip(".")
        if _MOVED.search(said):
            raise Moved(f"The branch has moved on `{self.name}` meanwhile, and was left as it is.")
        if _NO_ACCESS.search(said):
            access = "read"
            if verb == "push":
                access = "write to"
            raise RemoteError(f"`{self.name}` refused access ({said}). Use a token that may {access} the repository.")
        raise RemoteError(f"`git {verb}` with `{self.name}` failed: {said}.")
