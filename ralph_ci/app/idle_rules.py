"""The rules that `idle_hook.py` goes by, written when a commit hook has had nothing to run."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ralph_ci import __version__, guards, idle_hook
from ralph_ci.app.audit import audit_policy
from ralph_ci.app.config_loading import read_config
from ralph_ci.core.config import Config
from ralph_ci.core.errors import RalphError
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import leaves_the_tree
from ralph_ci.engine.routing import Router
from ralph_ci.git.difference import LARGEST_FILE
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import WorkTreeFiles
from ralph_ci.git.trees import Blobs, CommitTree, batched_blobs
from ralph_ci.system.files import write_whole


class _FingerprintedFiles(WorkTreeFiles):
    """Notes all that a config rests on. The fingerprint comes first, so a save in between only makes it outdated."""

    def __init__(self, repo: Repository) -> None:
        super().__init__(repo)
        self._repo = repo
        self.fingerprints: dict[str, str] = {}

    def read(self, path: str, limit: int) -> bytes | None:
        self._note(path)
        return super().read(path, limit)

    def below(self, folder: str) -> Sequence[str]:
        self._note(folder or ".")
        return super().below(folder)

    def _note(self, path: str) -> None:
        if path not in self.fingerprints:
            self.fingerprints[path] = idle_hook.fingerprint(str(self._repo.root / path))


class _NotedCommit(CommitTree):
    """Notes all that the guards' reach rests on."""

    def __init__(self, repo: Repository, revision: str, blobs: Blobs) -> None:
        super().__init__(repo, revision, blobs)
        self.paths_read: set[str] = set()

    def read(self, path: str) -> bytes | None:
        if path and not leaves_the_tree(path):
            self.paths_read.add(path)
        return super().read(path)


def remember_rules(repo: Repository) -> None:
    """Lets the next commit hook end at once, if it has nothing to do either. A failure costs only that."""
    if idle_hook.current_rules(str(repo.git_dir), str(repo.root)):
        return
    files = _FingerprintedFiles(repo)
    with suppress(OSError, ValueError, RalphError):
        config = read_config(repo, files)
        if config.gate:  # it runs on every commit
            return
        router = Router(config, "commit")
        places: list[Place] = [rule.paths for subagent in router.subagents() for rule in router.rules_of(subagent)]
        audit = None
        if config.audit not in (None, "off"):
            if repo.head is None:
                return
            reach, audit = _reach_of_audit(repo, repo.head, config)
            places += reach
        rules = {
            "format": idle_hook.FORMAT,
            "version": __version__,
            "sources": files.fingerprints,
            "globs": sorted({search for place in places for search in _searches(place)}),
            "audit": audit,
        }
        write_whole(repo.git_dir / idle_hook.RULES_FILE, json.dumps(rules).encode())


def _reach_of_audit(repo: Repository, head: str, config: Config) -> tuple[list[Place], dict[str, object]]:
    """The places that the audit may grade, and the rest of what the short cut must know."""
    from ralph_ci.guards.directives import plain_search  # only a hook with an audit loads the guards

    with batched_blobs(repo, LARGEST_FILE + 1) as blobs:
        tree = _NotedCommit(repo, head, blobs)
        places = list(guards.reach(Inspection((), audit_policy(config), (), tree, tree)))
    rests_on = sorted(tree.paths_read)
    committed = idle_hook.committed(str(repo.root), head, rests_on)
    return places, {"rests_on": rests_on, "committed": committed, "suppressions": plain_search()}


def _searches(place: Place) -> Iterable[tuple[str, str, int]]:
    """A text that each such path holds, an expression and its flags. `!` patterns are left to the full program."""
    if isinstance(place, str):
        return [(place, rf"\A{re.escape(place)}\Z", 0)]
    if isinstance(place, Patterns):
        return [(glob.fragment, glob.regex.pattern, glob.regex.flags) for glob in place.globs if not glob.negated]
    return [("", place.pattern, place.flags)]
