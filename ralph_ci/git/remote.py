"""Talking to a remote: fetching just enough history, and pushing, never by force."""

import base64
import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, cast

from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line, some_paths
from ralph_ci.git import filters
from ralph_ci.git.commits import TRAILER
from ralph_ci.git.repository import GitResult, Repository, split_paths
from ralph_ci.git.settings import with_settings
from ralph_ci.system.signals import stop_if_interrupted

_SECONDS_ALLOWED = 600
_NO_ANSWER = f"no answer in {_SECONDS_ALLOWED} seconds"
_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
# With an empty refmap, no ref is updated: what was fetched is known by its id.
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")
# How hosts and git word a refused login, and a push that is no fast-forward.
_NO_ACCESS = regex(r"error: 40[13]\b|denied|authentication failed|could not read username|not allowed", re.I)
_MOVED = regex(r"\(fetch first\)|\(non-fast-forward\)|but expected|reference already exists")


class RemoteError(RalphError):
    """The remote can't be reached, or refused."""


class Moved(RemoteError):
    """A ref on the remote holds commits that the push would have dropped."""


def token_settings(server: str, user: str, token: str) -> dict[str, str]:
    """Git settings that present `token` to `server` and to no other, in place of what the checkout has stored."""
    if not token or not server:
        return {}
    credentials = base64.b64encode(f"{user}:{token}".encode()).decode()
    key = f"http.{server.rstrip('/')}/.extraheader"
    # An empty value drops the headers that were set before.
    settings = with_settings(os.environ, [(key, ""), (key, f"Authorization: Basic {credentials}")])
    return dict(settings.items() - os.environ.items())


class Remote(NamedTuple):
    repo: Repository
    name: str = "origin"
    env: Mapping[str, str] = MappingProxyType({})
    """See `token_settings`."""

    def tip(self, ref: str) -> str | None:
        """Where the full `ref` points on the remote; None when the remote has no such ref."""
        listing = os.fsdecode(self._git("ls-remote", "--", self.name, ref))
        for line in listing.splitlines():
            commit, _, name = line.partition("\t")
            if name == ref:  # git also lists the refs that merely end in it
                return commit
        return None

    def obstacle(self, ref: str) -> str | None:
        """Why the full `ref` can't be made: git keeps refs as files, so `fixes` and `fixes/x` exclude each other."""
        parts = ref.split("/")
        above = ["/".join(parts[:count]) for count in range(3, len(parts))]
        listing = os.fsdecode(self._git("ls-remote", "--", self.name, f"{ref}/*", *above))
        names = [line.partition("\t")[2] for line in listing.splitlines()]
        others = [name.removeprefix("refs/heads/") for name in names if name in above or name.startswith(f"{ref}/")]
        if not others:
            return None
        return (
            f"`{ref.removeprefix('refs/heads/')}` can't be made on `{self.name}` beside {some_paths(others)}, as git "
            "lets no name be both a branch and a folder. Give --branch another name, or delete what is in its way."
        )

    def fetch_ref(self, ref: str) -> str | None:
        """Fetches the commit that `ref` points to, and returns its id; None when the remote has no such ref."""
        commit = self.tip(ref)
        if commit:
            self.fetch_commit(commit, ref)
        return commit

    def fetch_commit(self, commit: str, within: str | None = None) -> None:
        """Fetches `commit` unless it is present. `within` is a ref that holds it, for servers that take no ids."""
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
        """The merge base of two commits that are present. A shallow clone is deepened as far as that needs."""
        for depth in _DEEPER:
            if not self._is_cut_off_between(one, other):
                break
            try:
                self._fetch(one, other, depth=depth)
            except RemoteError:
                self._fetch("+refs/heads/*:refs/remotes/origin/*", depth=depth)
        return self.repo.ask("merge-base", one, other)

    def push(self, commits: Mapping[str, str]) -> None:
        """Moves each full ref forward to its commit: all of them, or none."""
        flags = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no"]
        if len(commits) > 1:
            flags.append("--atomic")
        refspecs = [f"{commit}:{ref}" for ref, commit in commits.items()]
        for commit in commits.values():
            self._push_lfs_objects(commit)
        stop_if_interrupted()
        try:
            self._git("push", *flags, "--", self.name, *refspecs)
        except Interrupted as signal:
            refs = ", ".join(f"`{ref.removeprefix('refs/heads/')}`" for ref in commits)
            signal.args = (f"{signal} The push to {refs} was under way, and may have landed. Look at `{self.name}`.",)
            raise

    def _push_lfs_objects(self, commit: str) -> None:
        """Git LFS does this in a hook, and no hook runs here."""
        paths = _unpublished_lfs_files(self.repo, commit)
        if not paths:
            return
        if not _lfs_is_set_up(self.repo):
            raise RemoteError(
                f"{some_paths(paths)} must go through Git LFS, which is not set up here. "
                "Install git-lfs, and run `git lfs install` before ralph-ci."
            )
        self._git("lfs", "push", "--", self.name, commit)

    def deepen(self, commit: str, generations: int) -> None:
        """Gives a shallow clone that many more ancestors of `commit`."""
        if self._shallow_commits():
            self._fetch(commit, depth=f"--deepen={generations}")

    def _shallow_commits(self) -> set[str]:
        """The commits whose parents this clone lacks."""
        shallow = self.repo.common_dir / "shallow"
        return set(shallow.read_text().split()) if shallow.exists() else set()

    def _is_cut_off_between(self, one: str, other: str) -> bool:
        """Whether the history that the two don't share ends at a shallow commit, which may hide a better base."""
        shallow_commits = self._shallow_commits()
        if not shallow_commits:
            return False
        unshared = self.repo.git("rev-list", f"{one}...{other}").decode().split()
        return not shallow_commits.isdisjoint(unshared)

    def _fetch(self, *wanted: str, depth: str) -> None:
        arguments = list(_FETCH)
        if self._shallow_commits():  # a depth would make a full clone shallow
            arguments.append(depth)
        self._git(*arguments, "--", self.name, *wanted)

    def _git(self, verb: str, *arguments: str) -> bytes:
        result = _run_with_remote(self.repo, [verb, *arguments], self.env)
        if result.status != 0:
            stop_if_interrupted()  # a Ctrl-C reaches this git too
            raise self._error(verb, _failure_reason(result))
        return result.stdout

    def _error(self, verb: str, reason: str) -> RemoteError:
        if _MOVED.search(reason):
            return Moved(f"The branch has moved on `{self.name}` meanwhile, and was left as it is.")
        if _NO_ACCESS.search(reason):
            access = "write to" if verb == "push" else "read"
            advice = f"Use a token that may {access} the repository."
            return RemoteError(f"`{self.name}` refused access ({reason}). {advice}")
        if verb == "push" and reason == _NO_ANSWER:
            reason += ". The push may have landed all the same"
        return RemoteError(f"`git {verb}` with `{self.name}` failed: {reason}.")


def _run_with_remote(repo: Repository, arguments: Sequence[str], env: Mapping[str, str]) -> GitResult:
    """Runs a git command that talks to a remote, until it ends, its time is up or a signal comes.

    These go through GitPython, and are the only processes that `system.process.spawn` doesn't start:
    it takes a process away from the terminal, where ssh asks for a key's passphrase.
    """
    import git  # slow to load

    repo.reread_programs()
    environment = repo.environment(env, for_remote=True)
    running = git.Git(repo.root).execute(["git", *arguments], as_process=True, env=environment)
    process = cast("subprocess.Popen[bytes]", running.proc)
    deadline = time.monotonic() + _SECONDS_ALLOWED
    try:
        while time.monotonic() < deadline:
            try:
                stdout, stderr = process.communicate(timeout=0.1)
                return GitResult(process.returncode, stdout, stderr)
            except subprocess.TimeoutExpired:
                stop_if_interrupted()
    finally:
        process.terminate()
    return GitResult(1, b"", _NO_ANSWER.encode())


def _failure_reason(result: GitResult) -> str:
    """What git and the remote said, on one line and without git's hints."""
    # `push --porcelain` prints "!\tFROM:TO\tREASON" for each ref that was refused.
    refusals = [line.rpartition(b"\t")[2] for line in result.stdout.splitlines() if line.startswith(b"!")]
    errors = [line for line in result.stderr.splitlines() if not line.startswith(b"hint:")]
    text = b" ".join(refusals + errors).decode(errors="replace")
    return one_line(text, 500).rstrip(".")


def _unpublished_lfs_files(repo: Repository, commit: str) -> list[str]:
    """The files in Git LFS that `commit` and its ancestors change, as far as no remote is known to have them."""
    options = ["-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--diff-filter=d", "-c"]
    if not repo.ask("for-each-ref", "--count=1", "refs/remotes"):
        # A CI checkout may know no remote branch, though all but ralph-ci's own commits came from there.
        options += ["--basic-regexp", f"--grep=^{TRAILER}: "]
    # The first commit of a shallow clone would seem to add every file.
    log = repo.git("-c", "log.showRoot=false", "log", *options, commit, "--not", "--remotes", "--")
    paths = set(filter(None, split_paths(log)))
    return sorted(filters.in_lfs(repo, paths))


def _lfs_is_set_up(repo: Repository) -> bool:
    """Whether git hands such files to Git LFS here. If not, a commit holds their content in place of a pointer."""
    has_filter = repo.ask("config", "--get-regexp", r"^filter\.lfs\.(clean|process)$") is not None
    return has_filter and repo.ask("lfs", "version") is not None
