"""How often test code says that a test is not to run, or that it alone is."""

from collections.abc import Sequence

from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import SyntaxTree, calls_in, dotted, walk


def count_skips(trees: Sequence[SyntaxTree], language: Language) -> int:
    """How often the code says that a test is skipped, or expected to fail."""
    return sum(language.is_skip(part) for tree in trees for part in walk(tree) if part.children or part.kind == "mark")


def count_focuses(tree: SyntaxTree, language: Language) -> int:
    return sum(language.focuses.fullmatch(dotted(call.children[0])) is not None for call in calls_in(tree))
