"""JSON with comments and trailing commas, as editors and compilers take it."""

import re

from ralph_ci.core.regex import regex

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = regex(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(\*/|\Z)")
_TRAILING_COMMA = regex(rf"({_STRING})|,(?=\s*+[\]}}])")


def without_comments(text: str) -> str:
    """With every line where it was. A comment that is never closed stays, for the parser to object to."""
    return _COMMENT.sub(_blank_comment, text)


def as_plain_json(text: str) -> str:
    """Without comments and trailing commas, and with every line where it was."""
    return _TRAILING_COMMA.sub(lambda match: match[1] or " ", without_comments(text))


def _blank_comment(match: re.Match[str]) -> str:
    is_unclosed = match[2] == ""
    if match[1] or is_unclosed:
        return match[0]
    return " " + "\n" * match[0].count("\n")
