"""Which loops may share a round in the one tree."""

from collections.abc import Callable, Iterable, Sequence

from ralph_ci.core.patterns import Patterns
from ralph_ci.engine.site import LoopScope


def may_edit_anywhere(scope: LoopScope) -> bool:
    if scope.batch is not None:
        return False
    write = scope.subagent.write
    return write is None or "" in _leads(write)


class Overlap:
    def __init__(self, all_files: Callable[[], Iterable[str]]) -> None:
        self._all_files = all_files
        self._answers: dict[tuple[Patterns, Patterns], bool] = {}

    def may_share(self, first: LoopScope, second: LoopScope) -> bool:
        """Neither may write where the other writes, or what the other judges: that would differ from taking turns."""
        if may_edit_anywhere(first) or may_edit_anywhere(second):
            return False
        return not self._disturbs(first, second) and not self._disturbs(second, first)

    def _disturbs(self, writer: LoopScope, reader: LoopScope) -> bool:
        if writer.subagent.fix and not set(writer.files).isdisjoint(reader.files):
            return True
        if any(writer.may_write(path) for path in reader.files):
            return True
        if writer.batch is not None:
            return any(reader.subagent.inputs.matches(path) for path in writer.batch)
        write = writer.subagent.write
        if not write:
            return False
        readers_patterns = filter(None, (reader.subagent.write, reader.subagent.inputs))
        return any(self._overlap(write, patterns) for patterns in readers_patterns)

    def _overlap(self, first: Patterns, second: Patterns) -> bool:
        if (first, second) not in self._answers:
            self._answers[first, second] = _leads_overlap(first, second) or self._match_the_same_file(first, second)
        return self._answers[first, second]

    def _match_the_same_file(self, first: Patterns, second: Patterns) -> bool:
        """Different leads are not enough, since `docs/` also matches `src/docs/`."""
        return bool(second.select(first.select(sorted(self._all_files()))))


def _leads_overlap(first: Patterns, second: Patterns) -> bool:
    for lead in _leads(first):
        if any(lead.startswith(other) or other.startswith(lead) for other in _leads(second)):
            return True
    return False


def _leads(patterns: Patterns) -> Sequence[str]:
    """Each pattern's text up to its first wildcard."""
    return [glob.lead for glob in patterns.globs if not glob.negated]
