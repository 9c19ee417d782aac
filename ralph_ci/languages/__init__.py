"""One module for each language, whose `LANGUAGE` holds all that the guards know of it.

No module is imported until a path asks for it, and no grammar until a file is parsed.
"""

from functools import cache, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex

if TYPE_CHECKING:  # a hook that runs only checks never asks for a language
    from ralph_ci.languages.language import Language
    from ralph_ci.languages.outline import Code

EXTENSIONS = {
    "python": "py pyi",
    "javascript": "js jsx mjs cjs ts tsx mts cts",
    "php": "php",
    "go": "go",
    "java": "java",
    "rust": "rs",
    "ruby": "rb",
    "csharp": "cs",
}
"""For each module of this package that is a language, the extensions of its files."""

_MODULES = {extension: module for module, extensions in EXTENSIONS.items() for extension in extensions.split()}
CODE_FILES = regex(rf"(\A|\.)({'|'.join(_MODULES)})\Z")
"""Found in each path that has a language."""


def is_parsed(path: str) -> bool:
    """Whether the file is in one of the languages."""
    return path.rpartition(".")[2] in _MODULES


def language_of(path: str) -> "Language":
    """Any other file gets the defaults, and no parser."""
    return _load(_MODULES.get(path.rpartition(".")[2]))


def all_languages() -> "list[Language]":
    return [_load(module) for module in EXTENSIONS]


@lru_cache(maxsize=8)  # Several guards ask for the same version of a file.
def read_code(path: str, content: bytes) -> "Code | None":
    """None for a file in no known language."""
    return language_of(path).read(path, content)


@cache
def _load(module: str | None) -> "Language":
    from ralph_ci.languages.language import Language

    if module is None:
        return Language()
    language: Language = import_module(f"{__name__}.{module}").LANGUAGE
    return language
