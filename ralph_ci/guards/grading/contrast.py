"""Before and after, in few enough words for a line of a report."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from ralph_ci.core.text import one_line
from ralph_ci.languages.syntax_tree import LITERALS, SyntaxTree, walk

_LONGEST = 40
_LONGEST_COMPARED = 20_000
_MOST_LEAVES = 500


def contrast_trees(old: SyntaxTree, new: SyntaxTree) -> str:
    """The first value that differs, or failing that the first name."""
    old_leaves, new_leaves = _leaves(old), _leaves(new)
    start = _count_shared(old_leaves, new_leaves)
    old_leaves, new_leaves = old_leaves[start : start + _MOST_LEAVES], new_leaves[start : start + _MOST_LEAVES]
    pairs = [
        (old_leaves[old_start:old_end], new_leaves[new_start:new_end])
        for action, old_start, old_end, new_start, new_end in SequenceMatcher(
            None, old_leaves, new_leaves, autojunk=False
        ).get_opcodes()
        if action != "equal"
    ]
    if not pairs:
        return ""
    gone, come = min(pairs, key=lambda pair: (not all(pair), not any(leaf.kind in LITERALS for leaf in pair[0])))
    return contrast_texts(" ".join(leaf.text for leaf in gone), " ".join(leaf.text for leaf in come))


def contrast_texts(old: str, new: str) -> str:
    """The words from the first that differs to the last."""
    # Masked before they are cut, since half a secret can't be found.
    old_words, new_words = (one_line(text, _LONGEST_COMPARED).replace("`", "'").split() for text in (old, new))
    if old_words == new_words:
        return ""
    for _ in ("start", "end"):
        shared = _count_shared(old_words, new_words)
        old_words, new_words = old_words[shared:][::-1], new_words[shared:][::-1]
    return " → ".join(
        f"`{one_line(' '.join(words), _LONGEST)}`" if words else "nothing" for words in (old_words, new_words)
    )


def _count_shared(old: Sequence[object], new: Sequence[object]) -> int:
    """How many items the two start with."""
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _leaves(tree: SyntaxTree) -> list[SyntaxTree]:
    return [part for part in walk(tree) if part.text and not part.children and part.kind != "word"]
