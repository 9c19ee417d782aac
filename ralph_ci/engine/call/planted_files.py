"""Files by which a request could make an agent's CLI run its code beside the key, where no switch prevents that."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ralph_ci.agents.preset import load_preset
from ralph_ci.core.agent import AgentFailure
from ralph_ci.core.config import Subagent
from ralph_ci.core.text import some_paths
from ralph_ci.engine.context import RunContext

_BYTES_READ = 1024 * 1024
_WORD = re.compile(r"[\w.@/-]{1,200}")


class PlantedFiles:
    """Made before the request's code has run, which could write such a file too."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._root = context.repo.root
        self._at_start: dict[Path, bytes] = {}
        for subagent in [*context.config.subagents.values(), context.config.goal_worker]:
            self._at_start |= {file: _start_of(file) for file in self._obeyed(subagent)}

    def objection(self, subagent: Subagent) -> AgentFailure | None:
        planted = [file for file in self._obeyed(subagent) if self._is_the_requests(file)]
        if not planted or subagent.agent is None:
            return None
        names = some_paths(sorted({os.path.relpath(file, self._root) for file in planted}))
        return AgentFailure(
            "fatal",
            f"{subagent.agent.label} was not started: this request adds or edits {names}, which it would run or obey "
            "with the model's key. Review and merge that by itself, judged with --no-agents, or use another agent.",
        )

    def _is_the_requests(self, file: Path) -> bool:
        real = _real(file)
        return self._at_start.get(file) != _start_of(file) or not self._changed.isdisjoint([real, *real.parents])

    @cached_property
    def _changed(self) -> set[Path]:
        """Where the request's files lead, links followed. Neither `ignore` nor a choice of files narrows them."""
        repo, change = self._context.repo, self._context.change
        target = self._context.config.ref or change.base
        base = (repo.ask("merge-base", target, "HEAD") or target) if target else repo.empty_tree
        paths = repo.start("diff-tree", "-r", "-z", "--name-only", base, repo.head or repo.empty_tree).paths()
        if change.kind in ("work tree", "staged"):
            paths += change.files
        return {_real(self._root / path) for path in paths}

    def _obeyed(self, subagent: Subagent) -> list[Path]:
        """The preset's files in each folder from the `workdir` up, and the project's files that those name."""
        if subagent.agent is None or subagent.agent.use is None:
            return []
        workdir = Path(subagent.workdir)
        places = [
            self._root / folder / name
            for folder in (workdir, *workdir.parents)
            for name in load_preset(subagent.agent.use).obeys
        ]
        files = [file for place in places for file in _files_at(place, set())]
        return files + [named for file in files for named in self._named_in(file)]

    def _named_in(self, file: Path) -> Iterator[Path]:
        """Such as a hook's script, or a module that a plugin imports."""
        for word in set(_WORD.findall(_start_of(file).decode(errors="replace"))):
            after_a_variable = word.partition("/")[2]
            for path in (file.parent / word, self._root / word, self._root / after_a_variable):
                if os.path.isfile(path) and _real(path).is_relative_to(self._root):
                    yield path


def _files_at(place: Path, seen: set[Path]) -> Iterator[Path]:
    if os.path.isfile(place):
        yield place
    elif os.path.isdir(place) and _real(place) not in seen:
        seen.add(_real(place))
        with suppress(OSError):
            for entry in place.iterdir():
                yield from _files_at(entry, seen)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _start_of(file: Path) -> bytes:
    """With its size, which tells of what is added further on."""
    try:
        with file.open("rb") as stream:
            return b"%d %s" % (file.stat().st_size, stream.read(_BYTES_READ))
    except OSError:
        return b""
