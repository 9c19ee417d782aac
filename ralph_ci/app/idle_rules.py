"""The rules that `idle_hook.py` goes by, written when a commit hook has had nothing to run."""

import json
from collections.abc import Sequence
from contextlib import suppress

from ralph_ci import __version__, idle_hook
from ralph_ci.app.config_loading import read_config
from ralph_ci.core.config import Config
from ralph_ci.core.errors import UsageError
from ralph_ci.engine.routing import Router
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import WorkTreeFiles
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


def remember_rules(repo: Repository) -> None:
    """Lets the next commit hook end at once, if no rule matches then either. A failure costs only that."""
    files = _FingerprintedFiles(repo)
    with suppress(OSError, UsageError):
        config = read_config(repo, files)
        if _runs_on_every_commit(config):
            return
        rules = {
            "format": idle_hook.FORMAT,
            "version": __version__,
            "sources": files.fingerprints,
            "globs": _globs(config),
        }
        write_whole(repo.git_dir / idle_hook.RULES_FILE, json.dumps(rules).encode())


def _runs_on_every_commit(config: Config) -> bool:
    return config.gate is not None or config.audit not in (None, "off")


def _globs(config: Config) -> list[tuple[str, str, int]]:
    """They match all that a commit's rules match, and more: what `exclude` or `!` takes away is left to the router."""
    router = Router(config, "commit")
    globs = set()
    for subagent in router.subagents():
        for rule in router.rules_of(subagent):
            for glob in rule.paths.globs:
                if not glob.negated:
                    globs.add((glob.fragment, glob.regex.pattern, glob.regex.flags))
    return sorted(globs)
