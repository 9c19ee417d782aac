"""The edits that doubts are about, with the facts of both sides."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.guards.doubts.facts import Constant, Facts, Spot
from ralph_ci.guards.doubts.trees import tree_facts
from ralph_ci.guards.naming import is_test
from ralph_ci.languages import language_of, read_code
from ralph_ci.languages.outline import Code, Unparsable
from ralph_ci.languages.trees import TreeFile

_Fact = TypeVar("_Fact", Constant, Spot)


class Version(NamedTuple):
    """One side of an edit. Without a file, it is empty."""

    facts: Facts
    lines: Sequence[str] = ()
    code: Code | None = None


class SourceEdit(NamedTuple):
    path: str
    before: Version
    after: Version

    def doubt(self, rule: str, line: int, message: str) -> Finding:
        return Finding(message=message, path=self.path, line=line, level="warning", rule=rule, source="guard")

    def new_lines(self) -> set[int]:
        """The numbers of the lines whose text the file didn't hold before."""
        old = {line.strip() for line in self.before.lines}
        return {number for number, line in enumerate(self.after.lines, 1) if line.strip() not in old}


def read_version(path: str, content: bytes | None) -> Version | None:
    """None for a file that is in no language of the doubts, doesn't parse or is too large."""
    if not language_of(path).has_doubts:
        return None
    if content is None:
        return Version(Facts())
    code = read_code(path, content)
    try:
        return Version(tree_facts(code), code.text.split("\n"), code) if isinstance(code, TreeFile) else None
    except (Unparsable, RecursionError):
        return None


def source_edits(inspection: Inspection) -> list[SourceEdit]:
    """The edits to code outside the tests."""
    edits = []
    for edit in inspection.edits:
        if edit.hidden or edit.opaque or edit.is_link or is_test(edit.path, inspection.policy.test_paths):
            continue
        before = read_version(edit.path, edit.before)
        after = read_version(edit.path, edit.after)
        if before and after:
            edits.append(SourceEdit(edit.path, before, after))
    return edits


def additions(
    edits: Sequence[SourceEdit], facts_of: Callable[[Facts], Sequence[_Fact]], key: Callable[[_Fact], Hashable]
) -> Iterator[tuple[SourceEdit, _Fact]]:
    """The facts that the edits add. They are counted by `key` over all files, so that code may move."""
    surplus: Counter[Hashable] = Counter()
    for edit in edits:
        surplus.update(key(fact) for fact in facts_of(edit.after.facts))
        surplus.subtract(key(fact) for fact in facts_of(edit.before.facts))
    for edit in edits:
        there_before = Counter(key(fact) for fact in facts_of(edit.before.facts))
        new_lines = edit.new_lines()
        # Of several alike, the one on a new line is the addition.
        for fact in sorted(facts_of(edit.after.facts), key=lambda fact: fact.line in new_lines):
            if there_before[key(fact)] > 0:
                there_before[key(fact)] -= 1
            elif surplus[key(fact)] > 0:
                surplus[key(fact)] -= 1
                yield edit, fact
