"""Searches in code of any language that need no grammar."""

import re
from collections.abc import Iterable

from ralph_ci.core.regex import regex

DEFINITION = regex(
    r"""\b(?:def|class|function\*?|fn|interface|trait|enum|struct|record)[ \t]+&?(\w+)
    | ^func[ \t]+(?:\([^)\n]*\)[ \t]*)?(\w+)                                        # Go
    | ^(?:export[ \t]+|pub[ \t]+)?(?:const|let|var|type|static)[ \t]+(\w+)
    | ^(?:[\w.]+\.)?(\w+)[ \t]*(?::[^=\n]+)?=(?!=)                                  # at the top level
    | ^[ \t]*(?:public|protected|internal)[ \t][^=({\n]*?(\w+)[ \t]*[=(;{]          # a member: Java, PHP, C\#
    | ^[ \t]+(?:async[ \t]+|static[ \t]+|get[ \t]+)*(\w+)[ \t]*\([^()\n]*\)[^;(\n]*\{[ \t]*$  # a method in JavaScript
    | ^[ \t]+([A-Z][A-Z\d_]{2,})[ \t]*=(?!=)                                        # a constant of a class""",
    re.VERBOSE | re.MULTILINE,
)
_KEYWORDS = {"if", "for", "while", "switch", "catch", "constructor", "function", "exports", "main", "new"}


def definitions_in(text: str) -> set[str]:
    return {match[match.lastindex or 0] for match in DEFINITION.finditer(text)} - _KEYWORDS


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
