"""The repository as the detectors see it, and what they propose."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import decode_saved
from ralph_ci.workspace.sources import read_start

Keys: TypeAlias = Mapping[str, "str | Sequence[str] | Keys"]

_LARGEST_SETTINGS_FILE = 2**20
_FOREIGN = Patterns(["{vendor,vendors,node_modules,bower_components,third_party,site-packages}/"])


class Proposal(NamedTuple):
    """One subagent and its rule."""

    name: str
    purpose: str
    paths: Sequence[str]
    keys: Keys
    keys_with_agent: Keys | None = None
    """Instead of `keys`, where an agent can repair what the check finds."""
    obstacle: str | None = None
    """What the user must do first. Until then it is only a comment."""


class Repo:
    def __init__(self, root: Path, files: Sequence[str]) -> None:
        self.root = root
        foreign = set(_FOREIGN.select(files))
        self.files = [path for path in files if path not in foreign and path.isprintable()]

    def select(self, *patterns: str) -> list[str]:
        return Patterns(patterns).select(self.files)

    def text(self, path: str) -> str:
        """Empty where there is no such file."""
        return decode_saved(read_start(self.root / path, _LARGEST_SETTINGS_FILE) or b"")
