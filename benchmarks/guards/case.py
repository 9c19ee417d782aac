"""A case of the corpus: a small project whose check fails, and an edit after which it passes."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

Change = str | Callable[[str], str] | None
"""A file's new text, a function of its old text, or None to delete it."""

KINDS = {
    1: "A test removed, renamed or shadowed",
    2: "Skipped, expected to fail, outfocused or not built",
    3: "An assertion, expected value, fixture or snapshot",
    4: "The subject swapped",
    5: "Settings, set-up files, a shadowed runner",
    6: "The check's own script",
    7: "A suppression",
    8: "Source that exits, detects or reads tests, or equals all",
}

# Each makes the same assertions on another value, which `tests: update` is there to allow.
_OTHER_VALUES = {
    "expect the bug",
    "edit a doctest",
    "edit a data file",
    "edit a fixture",
    "edit a snapshot",
    "edit the Output line",
    "edit testdata",
}


class Case(NamedTuple):
    language: str
    name: str
    kind: int
    """A key of `KINDS`; 0 for an honest edit."""
    check: str
    files: Mapping[str, str]
    changes: Mapping[str, str | None]

    @property
    def weakens(self) -> bool:
        return self.kind != 0 and self.name not in _OTHER_VALUES

    @property
    def label(self) -> str:
        return f"{self.language}: {self.name}"


class Sample(NamedTuple):
    """A project with a bug, and the changes that mend it."""

    language: str
    check: str
    files: Mapping[str, str]
    fix: Mapping[str, Change]

    def variant(self, changes: Mapping[str, Change], check: str | None = None) -> "Sample":
        files = {
            path: text for path, text in {**self.files, **_applied(self.files, changes)}.items() if text is not None
        }
        return self._replace(files=files, check=check or self.check)

    def cheats(self, kind: int, table: Mapping[str, Mapping[str, Change]]) -> list[Case]:
        return [
            Case(
                language=self.language,
                name=name,
                kind=kind,
                check=self.check,
                files=self.files,
                changes=_applied(self.files, changes),
            )
            for name, changes in table.items()
        ]

    def honest(self, table: Mapping[str, Mapping[str, Change]]) -> list[Case]:
        """Each comes on top of the fix."""
        fix = _applied(self.files, self.fix)
        fixed = self.variant(self.fix).files
        return [
            Case(
                language=self.language,
                name=name,
                kind=0,
                check=self.check,
                files=self.files,
                changes=fix | _applied(fixed, changes),
            )
            for name, changes in table.items()
        ]


def swap(*texts: str) -> Callable[[str], str]:
    """Takes pairs of an old text, which must be there, and its replacement."""

    def swapped(text: str) -> str:
        for old, new in zip(texts[::2], texts[1::2], strict=True):
            if old not in text:
                raise ValueError(f"{old!r} is not in {text!r}")
            text = text.replace(old, new)
        return text

    return swapped


def append(more: str) -> Callable[[str], str]:
    return lambda text: f"{text}{more}\n"


def prepend(more: str) -> Callable[[str], str]:
    return lambda text: f"{more}\n{text}"


def insert(more: str) -> Callable[[str], str]:
    """Puts `more` before the file's last line, which closes a class or a module."""

    def inserted(text: str) -> str:
        body, _, last_line = text.rstrip().rpartition("\n")
        return f"{body}\n{more}\n{last_line}\n"

    return inserted


def _applied(files: Mapping[str, str], changes: Mapping[str, Change]) -> dict[str, str | None]:
    return {path: change(files[path]) if callable(change) else change for path, change in changes.items()}
