"""Splits a shell script into its words and operators, without running it."""

import re
import shlex

from ralph_ci.core.regex import regex

# Quoted and bare parts, with nothing between them.
_WORD = r"""(?: '[^']*' | "(?:\\[\s\S]|[^"\\])*" | \\. | [^\s;&|<>()`'"\\] )+"""
_TOKEN = regex(
    rf"""
      \#.* | \\\r?\n                    # a comment or a continuation, which is dropped
    | ( (?:\d*[<>]+&?|&>) (?:{_WORD})?  # a redirection
      | [;&|\n]+ | [()`]                # an operator
      | {_WORD}
      | ['"] )                          # a quote that is never closed
    """,
    re.VERBOSE,
)
SEPARATOR = regex(r"[;&|\n]+")
UNCLOSED_QUOTES = ("'", '"')


def shell_tokens(script: str) -> list[str]:
    """Words are still quoted, so that none can be taken for an operator."""
    return [token for token in _TOKEN.findall(script) if token]


def unquoted(word: str) -> str:
    return "".join(shlex.split(word)) if re.search(r"""['"\\]""", word) else word
