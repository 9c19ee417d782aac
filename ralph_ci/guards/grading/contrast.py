"""Before and after, in few enough words for a line of a report."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from ralph_ci.core.text import one_line
from ralph_ci.languages.syntax_tree import LITERALS, SyntaxTree, walk

Item = TypeVar("Item")

NOTHING = "nothing"
_LONGEST = 40
_LONGEST_COMPARED = 20_000
_MOST_LEAVES = 500


def contrast_trees(old: SyntaxTree, new: SyntaxTree) -> str:
    """The first value that differs, or failing that the first name."""
    gone, come = (leaves[:_MOST_LEAVES] for leaves in _differing(_leaves(old), _leaves(new)))
    if len(gone) > 1 and len(come) > 1:
        edits = SequenceMatcher(None, gone, come, autojunk=False).get_opcodes()
        pairs = [
            (gone[start:end], come[new_start:new_end])
            for action, start, end, new_start, new_end in edits
            if action != "equal"
        ]
        gone, come = min(pairs, key=lambda pair: (not all(pair), not any(leaf.kind in LITERALS for leaf in pair[0])))
    return contrast_texts(" ".join(leaf.text for leaf in gone), " ".join(leaf.text for leaf in come))


def contrast_texts(old: str, new: str) -> str:
    """The words from the first that differs to the last."""
    # Masked before they are cut, since half a secret can't be found.
    texts = (one_line(text, _LONGEST_COMPARED).replace("`", "'").split() for text in (old, new))
    gone, come = map(" ".join, _differing(*texts))
    if max(len(gone), len(come)) > _LONGEST:  # as in a line of JSON, or a URL
        gone, come = map("".join, _differing(*(re.findall(r"[\w.]+|.", text) for text in (gone, come))))
    if gone == come:
        return ""
    return " → ".join(f"`{one_line(text, _LONGEST)}`" if text.strip() else NOTHING for text in (gone, come))


def _differing(old: Sequence[Item], new: Sequence[Item]) -> tuple[Sequence[Item], Sequence[Item]]:
    """Without what the two start and end with."""
    for _ in ("start", "end"):
        shared = next(
            (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), min(len(old), len(new))
        )
        old, new = old[shared:][::-1], new[shared:][::-1]
    return old, new


def _leaves(tree: SyntaxTree) -> list[SyntaxTree]:
    return [part for part in walk(tree) if part.text and not part.children and part.kind != "word"]
