"""One version of a Python file, for pytest and unittest."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.util import decode_source
from typing import TYPE_CHECKING

from ralph_ci.languages.outline import Sign, Unit, Unparsable, always_equal, detects_tests, early_exit, skips_others
from ralph_ci.languages.python.common_tree import converted
from ralph_ci.languages.python.parsing import first_fault, respelt
from ralph_ci.languages.python.source import WORDS, holds, signs_in
from ralph_ci.languages.python.syntax import STRINGS, Module, number_of, pieces_of
from ralph_ci.languages.python.units import units_of
from ralph_ci.languages.trees import Tell, TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node


class File(TreeFile):
    # These serve for a file that doesn't parse, which may only mean that its Python is newer than the grammar.
    SOURCE_WORDS = (*WORDS, "skip")
    SOURCE_TELLS = (
        Tell(r"\bos\._exit\(|(?m:^)(sys\.exit|exit|quit|raise SystemExit)\b", early_exit),
        Tell(r"\b(environ|getenv|modules|argv)\b.*(PYTEST|pytest|unittest)|\sin sys\.modules", detects_tests),
        Tell(r"\bpytest\.(skip|xfail|importorskip)\b|\bSkipTest\b", skips_others),
        Tell(r"\b__eq__\b.*\s*return True\b", always_equal),
    )

    def decode(self, content: bytes) -> str:
        try:
            return decode_source(content)
        except (SyntaxError, ValueError, LookupError):  # Python itself would not open such a file.
            return super().decode(content)

    def grammar(self) -> tuple[str, str]:
        return "python", "language"

    @cached_property
    def module(self) -> Module:
        """Raises Unparsable. Python runs nothing of a file with a syntax error, so no part of one is trusted."""
        root, text = self.root, self.text
        if first_fault(root, text):
            text = respelt(text)
            root = self._parse(text)
            if line := first_fault(root, text):
                raise Unparsable("invalid syntax", line)
        return Module(self.path, self.text, root)

    def sound_root(self) -> "Node":
        return self.module.root

    def values_of(self, literal: "Node") -> Sequence[str | float]:
        if literal.type in STRINGS:
            return [piece for piece in pieces_of(literal) if isinstance(piece, str)]
        number = number_of(literal)
        return [] if number is None else [number]

    def units(self) -> Iterable[Unit]:
        return units_of(self.module, self.module.body)

    def _faults(self) -> tuple[str, ...]:
        return ()

    def shape(self) -> object:
        return converted(self.module.root)

    def source_signs(self, is_new: bool) -> Iterable[Sign]:
        if not holds(self.text, WORDS):  # spares most files their parse
            return ()
        try:
            return list(signs_in(self.module, is_new))
        except (Unparsable, RecursionError):
            return super().source_signs(is_new)
