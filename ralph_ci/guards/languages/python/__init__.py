"""pytest and unittest, on Python's own syntax trees."""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from importlib.util import decode_source

from ralph_ci.core.text import decode_saved
from ralph_ci.guards.languages import MAX_PARSED_BYTES
from ralph_ci.guards.languages.python import source, units
from ralph_ci.guards.languages.python.syntax import Module, shape_of
from ralph_ci.guards.outline import Outline, Sign, Unparsable

_COMMENT_OR_STRING = re.compile(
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
        return Outline(list(units.of_module(self.module)) if is_test else [])

    def source_signs(self, is_new: bool) -> Iterable[Sign]:
        if not source.may_hold_signs(self.text):
            return ()
        try:
            return list(source.signs(self.module, is_new))
        except (Unparsable, RecursionError):
            return source.signs_in_text(self.text, self.in_code)

    def shape(self) -> object:
        return shape_of(self.module.tree)

    def in_comment(self, offset: int) -> bool:
        return self._opener(offset) == "#"

    def in_code(self, offset: int) -> bool:
        return not self._opener(offset)

    def _opener(self, offset: int) -> str:
        """The first character of the comment or string around `offset`."""
        at = bisect_right(self._spans, offset, key=lambda span: span[0])
        if at and offset < self._spans[at - 1][1]:
            return self.text[self._spans[at - 1][0]]
        return ""

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return [found.span() for found in _COMMENT_OR_STRING.finditer(self.text)]
