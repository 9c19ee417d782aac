"""Finding the few lines of a large file that are worth a regular expression's time."""

from collections.abc import Iterable


def lines_with(text: str, words: Iterable[str]) -> list[tuple[int, int]]:
    """Start and end of each line that holds one of the lower-case `words`, in any case."""
    # Unlike `str.lower`, this keeps every offset.
    lowered = text.encode("ascii", "replace").lower()
    spans = set()
    for word in map(str.encode, words):
        at = lowered.find(word)
        while at >= 0:
            end = lowered.find(b"\n", at)
            if end < 0:
                end = len(lowered)
            spans.add((lowered.rfind(b"\n", 0, at) + 1, end))
            at = lowered.find(word, end)
    return sorted(spans)
