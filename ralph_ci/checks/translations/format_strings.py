"""Translations that would raise, or lose an argument, when the program formats them."""

import re
import string
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from ralph_ci.checks.translations.messages import Message

_PYTHON = re.compile(r"%(?:\((?P<name>[^()]*)\))?[-+#0 ]*[0-9*]*(?:\.[0-9*]*)?[hlL]?(?P<type>[diouxXeEfFgGcrsa%])?")
# C, PHP and Java together. `'.` is PHP's padding.
_PRINTF = re.compile(
    r"%(?:(?P<name>[0-9]{1,3})\$)?(?:[-+#0 ,]|'[^a-zA-Z]?)*[0-9*]*(?:\.[0-9*]*)?(?:hh?|ll?|[Lzjt])?"
    r"(?P<type>[diouxXeEfFgGcsSbpn@%]|<PRI\w+>)?"
)
_JAVA_QUOTED = re.compile(r"'[^']*(?:'|\Z)")
_JAVA_ARGUMENT = re.compile(r"\{([0-9]+)[,}]")
_TAKES_ANYTHING = "rsa"
_GETTEXT_FLAGS = {
    "python-format": "python",
    "python-brace-format": "braces",
    "c-format": "printf",
    "objc-format": "printf",
    "php-format": "printf",
    "java-printf-format": "printf",
    "java-format": "java",
}


class _Directive(NamedTuple):
    argument: str
    """Its name, or its position from 1."""
    type: str
    """Empty where the `%` starts nothing that the language knows."""
    spelt: str


def syntax_by_flags(flags: Iterable[str]) -> str:
    """The syntax that a gettext entry declares. "none" where it says that it is no format string."""
    flags = list(flags)
    for flag in flags:
        if flag in _GETTEXT_FLAGS:
            return _GETTEXT_FLAGS[flag]
    return "none" if any(flag.removeprefix("no-") in _GETTEXT_FLAGS for flag in flags) else ""


def format_fault(source: Message, target: Message, path: str) -> str | None:
    """What would go wrong at run time, as the end of a sentence."""
    originals = [text for text in source.forms.values() if text]
    syntax = target.syntax or source.syntax or _likely_syntax(" ".join(originals), path)
    for text in filter(None, target.forms.values()):
        fault = None
        if syntax in ("python", "printf"):
            fault = _percent_fault(originals, text, is_python=syntax == "python")
        elif syntax == "braces":
            fault = _brace_fault(originals, text)
        elif syntax == "java":
            fault = _java_fault(originals, text)
        if fault:
            return fault
    return None


def _likely_syntax(text: str, path: str) -> str:
    if re.search(r"%\(\w+\)[a-z]", text):
        return "python"
    if path.endswith(".properties") and _JAVA_ARGUMENT.search(text):
        return "java"
    # Many JavaScript libraries fill in `%s` and leave any other `%` alone.
    is_strict = "%%" in text or path.endswith((".php", ".properties", ".po"))
    if is_strict and re.search(r"%([0-9]\$)?[sd](?![\w%])", text):
        return "printf"
    return ""


def _directives(text: str, *, is_python: bool) -> list[_Directive]:
    pattern = _PYTHON if is_python else _PRINTF
    positions = count(1)
    directives = []
    for match in pattern.finditer(text):
        if match[0] in ("%%", "%n"):
            continue
        kind = (match["type"] or "").replace("%", "")
        directives.append(_Directive(match["name"] or str(next(positions)), kind, match[0]))
    return directives


def _percent_fault(originals: list[str], text: str, *, is_python: bool) -> str | None:
    by_form = [_directives(original, is_python=is_python) for original in originals]
    known = {directive.argument: directive for directives in by_form for directive in directives}
    # Then the source is no format string of this kind, whatever it looks like.
    if not known or any(not directive.type or " " in directive.spelt for directive in known.values()):
        return None
    directives = _directives(text, is_python=is_python)
    for directive in directives:
        original = known.get(directive.argument)
        if original is None or not directive.type or " " in directive.spelt:
            return f"has a stray `{directive.spelt.strip()}`, which breaks the format. Write a percent sign as `%%`"
        if _needs_another_type(original.type, directive.type):
            return f"has {directive.spelt} where the source has {original.spelt}, so the value may not fit"
    # Python refuses a tuple with more values than directives, also in a plural form for one number.
    is_tuple = is_python and all(argument.isdigit() for argument in known)
    if is_tuple and len(directives) < min(map(len, by_form)):
        return "has fewer placeholders than the source, which Python refuses"
    return None


def _needs_another_type(original: str, translated: str) -> bool:
    return original in _TAKES_ANYTHING and translated not in _TAKES_ANYTHING


def _fields(text: str) -> dict[str, str]:
    """The format of each field of `str.format`, by its name or position. Raises ValueError as that would."""
    fields = {}
    positions = count()
    numberings = set()
    for _, name, specification, conversion in string.Formatter().parse(text):
        if name is None:
            continue
        if conversion not in (None, "r", "s", "a"):
            raise ValueError(f"unknown conversion !{conversion}")
        if not name or name.isdigit():
            numberings.add(name.isdigit())
        fields[name or str(next(positions))] = specification or ""
    if len(numberings) > 1:
        raise ValueError("{} beside {0}")
    return fields


def _brace_fault(originals: list[str], text: str) -> str | None:
    try:
        known = {name: form for original in originals for name, form in _fields(original).items()}
    except ValueError:
        return None
    try:
        fields = _fields(text)
    except ValueError as error:
        return f"can't be formatted ({error})"
    for name, specification in fields.items():
        if name not in known:
            return f"has {{{name}}}, which the source lacks"
        if specification[-1:].isalpha() and specification[-1] != "s" and not known[name]:
            return f"has {{{name}:{specification}}} where the source has {{{name}}}, so the value may not fit"
    return None


def _java_fault(originals: list[str], text: str) -> str | None:
    """In a MessageFormat, an apostrophe quotes all up to the next one."""
    unquoted = _JAVA_QUOTED.sub("", text)
    wanted = {number for original in originals for number in _JAVA_ARGUMENT.findall(_JAVA_QUOTED.sub("", original))}
    swallowed = wanted.intersection(_JAVA_ARGUMENT.findall(text)).difference(_JAVA_ARGUMENT.findall(unquoted))
    if swallowed:
        return f"loses {{{min(swallowed)}}} behind an apostrophe. Write each apostrophe as `''`"
    if wanted and unquoted.count("{") > unquoted.count("}"):
        return "has a `{` that is not closed. Write a brace as `'{'`"
    return None
