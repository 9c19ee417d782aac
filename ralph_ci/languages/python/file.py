"""One version of a file of Python."""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from importlib.util import decode_source

from ralph_ci.core.regex import regex
from ralph_ci.core.text import decode_saved
from ralph_ci.languages.outline import MAX_PARSED_BYTES, Outline, Sign, Unparsable
from ralph_ci.languages.python.source import may_hold_signs, signs_in_module, signs_in_text
from ralph_ci.languages.python.syntax import Module, shape_of
from ralph_ci.languages.python.units import units_of

# A comment, or a string in each kind of quotes, closed or not. Unlike `tokenize`, it works on any text.
_COMMENT_OR_STRING = regex(
    r"""\#.* | '''(?:[^'\\]++|\\[\s\S]|'(?!''))*+(?:''')? | \"\"\"(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:\"\"\")?
    | '(?:[^'\\\n]++|\\[\s\S])*+'? | "(?:[^"\\\n]++|\\[\s\S])*+"?""",
    re.VERBOSE,
)


class File:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        try:
            self.text = decode_source(content)
        except (SyntaxError, ValueError, LookupError):
            self.text = re.sub("\r\n?", "\n", decode_saved(content))

    @cached_property
    def module(self) -> Module:
        if len(self.text) > MAX_PARSED_BYTES:
            raise Unparsable("it is too large")
        try:
            with warnings.catch_warnings(action="ignore"):
                return Module(self.path, self.text, ast.parse(self.text))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Unparsable(getattr(error, "msg", str(error)), getattr(error, "lineno", None)) from None

    def outline(self, is_test: bool) -> Outline:
        if not is_test:
            return Outline(self.path)
        return Outline(self.path, units_of(self.module))

    def source_signs(self, is_new: bool) -> Iterable[Sign]:
        if not may_hold_signs(self.text):
            return ()
        try:
            return list(signs_in_module(self.module, is_new))
        except (Unparsable, RecursionError):
            return signs_in_text(self.text, self.in_code)

    def shape(self) -> object:
        return shape_of(self.module.tree)

    def in_comment(self, offset: int) -> bool:
        return self._opener(offset) == "#"

    def in_code(self, offset: int) -> bool:
        return not self._opener(offset)

    def _opener(self, offset: int) -> str:
        """The first character of the comment or string around `offset`."""
        spans_before = bisect_right(self._spans, offset, key=lambda span: span[0])
        if not spans_before:
            return ""
        start, end = self._spans[spans_before - 1]
        if offset >= end:
            return ""
        return self.text[start]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return [match.span() for match in _COMMENT_OR_STRING.finditer(self.text)]
