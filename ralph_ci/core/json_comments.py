"""JSON with comments and trailing commas, as editors and compilers take it.

They are blanked out for the standard parser. json5 is a hundred times slower, and doesn't say where a key stands.
"""

import re

from ralph_ci.core.regex import regex

STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = regex(rf"({STRING})|//[^\n]*|/\*(?s:.*?)(\*/|\Z)")
_TRAILING_COMMA = regex(rf"({STRING})|,(?=\s*+[\]}}])")


def without_comments(text: str) -> str:
    """With every line where it was. A comment that is never closed stays, for the parser to object to."""
    return _COMMENT.sub(_blank_comment, text)


def without_trailing_commas(text: str) -> str:
    """`text` must hold no comments."""
    return _TRAILING_COMMA.sub(lambda match: match[1] or " ", text)


def _blank_comment(match: re.Match[str]) -> str:
    is_unclosed = match[2] == ""
    return match[0] if match[1] or is_unclosed else " " + "\n" * match[0].count("\n")
