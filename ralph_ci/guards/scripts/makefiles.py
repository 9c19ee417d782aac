"""Reads a Makefile, or a file like one, for the commands that a target runs."""

import re
from collections.abc import Iterator

from ralph_ci.core.regex import regex

# `targets: prerequisites`, which is no `:=`, and the indented or blank lines below it.
_RULE = regex(r"^(\w[^:=\n]*):(?!=)(.*)\n((?:[ \t].*\n?|\n)*)", re.MULTILINE)
_INCLUDE = regex(r"^[-s]?include\s+(.*)", re.MULTILINE)
_PYTHON_VARIABLE = regex(r"\$[({]PYTHON\w*[)}]")


def included_files(makefile: str) -> list[str]:
    return " ".join(_INCLUDE.findall(makefile)).split()


def recipe_lines(makefile: str, targets: list[str]) -> Iterator[str]:
    """The commands of `targets` and of what they depend on; of the first rule when none of them is a rule."""
    rules: dict[str, tuple[str, str]] = {}
    for names, prerequisites, recipe in _RULE.findall(makefile):
        for name in names.split():
            rules[name] = (prerequisites, recipe)
    todo = [target for target in targets if target in rules] or list(rules)[:1]
    for target in todo:
        prerequisites, recipe = rules[target]
        for name in prerequisites.split():
            if name in rules and name not in todo:
                todo.append(name)
        for line in recipe.splitlines():
            command = line.strip().lstrip("@+-")
            yield _PYTHON_VARIABLE.sub("python", command).replace("$(MAKE)", "make")


def has_rule(makefile: str, target: str) -> bool:
    return any(target in names.split() for names, _, _ in _RULE.findall(makefile))
