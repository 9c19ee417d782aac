"""One module for each language. None is imported, and no grammar loaded, until a file needs it."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib import import_module
from typing import Protocol

from ralph_ci.core.regex import regex
from ralph_ci.languages.limits import MAX_PARSED_BYTES
from ralph_ci.languages.outline import Outline, Sign

__all__ = ["CODE_FILES", "MAX_PARSED_BYTES", "Code", "language_of", "read_code"]

# Each language is a module of this package, with a class `File` that implements `Code`.
_BY_EXTENSION = {
    **dict.fromkeys(("py", "pyi"), "python"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "javascript"),
    "php": "php",
    "go": "go",
    "java": "java",
    "rs": "rust",
}
CODE_FILES = regex(rf"(\A|\.)({'|'.join(_BY_EXTENSION)})\Z")
"""Found in each path that has a language."""


class Code(Protocol):
    """One version of one file."""

    text: str

    def outline(self, is_test: bool) -> Outline:
        """Its test code. Raises Unparsable."""

    def source_signs(self, is_new: bool) -> Iterable[Sign]:
        """What code outside the tests must not start doing."""

    def in_comment(self, offset: int) -> bool:
        """Whether the character of `text` at `offset` lies in a comment."""

    def in_code(self, offset: int) -> bool:
        """Whether it lies in neither a comment nor a string."""

    def shape(self) -> object:
        """Equal for two versions that differ only in formatting. Raises Unparsable."""


def language_of(path: str) -> str | None:
    return _BY_EXTENSION.get(path.rpartition(".")[2])


@lru_cache(maxsize=8)  # Several guards ask for the same version of a file.
def read_code(path: str, content: bytes) -> Code | None:
    """None for a file in no known language."""
    language = language_of(path)
    if language is None:
        return None
    file_class: Callable[[str, bytes], Code] = import_module(f"{__name__}.{language}").File
    return file_class(path, content)
