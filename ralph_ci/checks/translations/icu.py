"""What stands in braces: `{name}`, `{0}`, `{}`, and ICU's `{n, plural, one {...} other {...}}`."""

import re
from typing import NamedTuple

_BRACE = re.compile(r"[{}]")
_SIMPLE = re.compile(r"\{\s*+\$?([\w.\[\]-]*+)\s*+(?:[,:!][^{}]*+)?\}")
_COMPLEX = re.compile(r"\{\s*+([\w.-]++)\s*+,\s*+(\w++)\s*+,")
_DOUBLE = re.compile(r"\{\{\{?[^{}]*+\}\}\}?")
_WITH_BRANCHES = ("plural", "select", "selectordinal")
_SELECTOR = re.compile(r"zero|one|two|few|many|other|=[0-9.]+")


class Arguments(NamedTuple):
    names: list[str]
    double_braces: list[int]
    """Where each `{{` starts that is no branch with an argument at its start."""
    fault: str | None


class _Choice(NamedTuple):
    """An open argument with branches."""

    name: str
    kind: str
    selectors: list[str]

    @property
    def fault(self) -> str | None:
        if self.kind not in _WITH_BRANCHES:
            return None if self.kind == "choice" else f"has `{self.kind}` where plural or select belongs"
        odd = [word for word in self.selectors if not _SELECTOR.fullmatch(word)]
        if odd and self.kind != "select":
            return f"has `{odd[0]}`, which is no plural form, in {{{self.name}}}"
        return None if "other" in self.selectors else f"has no `other` branch in {{{self.name}}}"


def arguments(text: str) -> Arguments:
    """Apostrophes quote nothing here: `'{name}'` is a placeholder to most libraries, though not to ICU."""
    names: list[str] = []
    doubles: list[int] = []
    faults: list[str | None] = []
    open_now: list[_Choice | None] = []  # None is a branch
    position = 0
    unnamed = 0
    while brace := _BRACE.search(text, position):
        start = brace.start()
        inside = open_now[-1] if open_now else None
        skipped = text[position:start]
        position = brace.end()
        if brace[0] == "}":
            if open_now:
                open_now.pop()
            if inside:
                faults.append(inside.fault)
        elif inside and inside.kind != "choice":
            inside.selectors.extend(skipped.split()[-1:])
            open_now.append(None)
        elif double := _DOUBLE.match(text, start):
            doubles.append(start)
            position = start + 2 * double[0].count("{") + len(double[0].strip("{}"))
        elif simple := _SIMPLE.match(text, start):
            names.append(simple[1] or str(unnamed))
            if not simple[1]:
                unnamed += 1
            position = simple.end()
        elif choice := _COMPLEX.match(text, start):
            names.append(choice[1])
            open_now.append(_Choice(choice[1], choice[2], []))
            position = choice.end()
        elif open_now:
            open_now.append(None)
    faults += [f"doesn't close the braces of {{{choice.name}}}" for choice in open_now if choice]
    return Arguments(names, doubles, next(filter(None, faults), None))
