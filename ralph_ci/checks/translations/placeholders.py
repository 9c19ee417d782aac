"""The placeholders of a message, in all the usual styles at once, and how a translation's differ."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from ralph_ci.checks.translations.icu import arguments

_NAME = r"[^\W\d][\w.-]*+"
_STYLES = re.compile(
    rf"""
      %%(?!{_NAME}%) | https?://[^\s%{{}}]*+(?:%[0-9A-F]{{2}}[^\s%{{}}]*+)++
    | %(?:\{{(?P<ruby>[^{{}}]+)\}}|<(?P<ruby_typed>\w+)>)
    | %\((?P<python>[^()\s]+)\)[-+#0-9.]*[a-zA-Z]
    | %(?![sd][a-z_.-]?%[sd0-9.]|[sd]%)(?P<symfony>(?a:[A-Za-z_][\w.-]*+))%
    | (?P<printf>(?:(?<![0-9])|(?!%[a-z]{{2}}))%(?:(?P<position>[0-9]{{1,2}})\$)?[-+#0]?[0-9]{{0,2}}(?:\.[0-9]{{1,2}})?
        (?:ll?|z)?(?P<type>[sdiufxr@]))
    | %(?P<numbered>[1-9])(?![0-9$])
    | \$(?P<dollar>(?a:[A-Za-z_]\w*+))\$
    | (?<![A-Za-z0-9:/@]):(?P<colon>(?a:[A-Za-z][A-Za-z0-9]*+(?:_[A-Za-z0-9]++)*+))(?!:(?![A-Za-z]))
    """,
    re.VERBOSE,
)
_DOUBLE_BRACES = re.compile(r"\{\{\{?-?\s*+([^\s{},|]++)[^{}]*+\}\}")
_INTERVAL = re.compile(r"(?:^|(?<=\|))\s*+\{[0-9, ]+\}")
_DATE_FORMAT = re.compile(r"%[-_^]?[YyBbHIMAame](?![A-Za-z%_])")
_KEY_AS_TEXT = re.compile(r"[\w-]+(?:[._][\w-]+)+")
_COUNT = re.compile(r"n|num\w*|\w*(?:count|number|total)\w*|[0-9]+d", re.IGNORECASE)
_LOOKS_LIKE_PROSE = ("printf", "numbered", "colon")
"""Styles that ordinary text has too, as in "50%ig" or the Turkish "%5": they count only where the source uses them."""


class Placeholder(NamedTuple):
    style: str
    name: str


@lru_cache(maxsize=50_000)
def placeholders(text: str) -> Mapping[Placeholder, str]:
    """Each placeholder of `text`, and how it is written there."""
    if not any(sign in text for sign in "%{:$"):
        return {}
    if "|" in text:
        text = _INTERVAL.sub("", text)
    found = dict(_signed(text))
    text = re.sub(r"%\{[^{}]+\}", "", text)
    icu = arguments(text)
    found |= {Placeholder("brace", name): "{" + name + "}" for name in icu.names}
    for match in filter(None, (_DOUBLE_BRACES.match(text, start) for start in icu.double_braces)):
        found[Placeholder("double", match[1])] = "{{" + match[1] + "}}"
    return found


def _signed(text: str) -> Iterator[tuple[Placeholder, str]]:
    positions = count(1)
    is_date = bool(_DATE_FORMAT.search(text))
    for match in _STYLES.finditer(text):
        style = match.lastgroup
        if style == "printf":
            if not is_date or match["type"] != "d":
                kind = "d" if match["type"] in "iu" else match["type"]
                yield Placeholder(style, f"{match['position'] or next(positions)}{kind}"), match[0]
        elif style in ("colon", "dollar"):  # Laravel's `:Name` is `:name` with a capital; Chrome ignores case
            yield Placeholder(style, match[style].lower()), match[0]
        elif style and not (is_date and style == "symfony"):
            yield Placeholder(style.removesuffix("_typed"), match[style]), match[0]


def _in_general_form(forms: Mapping[str, str]) -> Mapping[Placeholder, str]:
    return placeholders(forms.get("other") or list(forms.values())[-1])


def _in_any_form(forms: Mapping[str, str]) -> dict[Placeholder, str]:
    return {placeholder: spelt for text in forms.values() for placeholder, spelt in placeholders(text).items()}


def _holds(text: str, placeholder: Placeholder, known: Iterable[Placeholder]) -> bool:
    if placeholder.style != "colon":
        return placeholder in placeholders(text)
    # Laravel replaces `:name` inside a word too, where languages attach their endings, but longer names go first.
    names = sorted((other.name for other in known if other.style == "colon"), key=len, reverse=True)
    return placeholder.name in re.findall(f":({'|'.join(names)})", text.lower())


def _lost(source: Mapping[str, str], target: Mapping[str, str]) -> list[str]:
    """The placeholders that the translation lacks. A plural form for one number may say that number in words."""
    general = _in_general_form(source)
    lost = []
    for placeholder, spelt in general.items():
        may_be_count = (
            len(general) == 1
            or _COUNT.fullmatch(placeholder.name)
            or not all(_holds(text, placeholder, general) for text in source.values())
        )
        lacking = {form for form, text in target.items() if not _holds(text, placeholder, general)}
        if lacking and (not may_be_count or "other" in lacking or len(lacking) == len(target)):
            lost.append(spelt)
    return lost


def _unknown(source: Mapping[str, str], target: Mapping[str, str]) -> list[str]:
    known = _in_any_form(source)
    styles = {placeholder.style for placeholder in known}
    is_plural = "" not in source or "" not in target
    unknown = []
    for placeholder, spelt in _in_any_form(target).items():
        if placeholder in known:
            continue
        may_be_prose = placeholder.style in _LOOKS_LIKE_PROSE and placeholder.style not in styles
        if may_be_prose and spelt not in ("%s", "%1$s"):
            continue
        has_word_ending = placeholder.style == "colon" and any(placeholder.name.startswith(name) for _, name in known)
        is_count = is_plural and placeholder.name == "count"
        if not has_word_ending and not is_count:
            unknown.append(spelt)
    return unknown


def placeholder_fault(source: Mapping[str, str], target: Mapping[str, str], name: str) -> str | None:
    """What is wrong with the translation's placeholders, as the end of a sentence. Both are texts by plural form."""
    if name in source.values() and _KEY_AS_TEXT.fullmatch(name):  # a key stands in for the text, which is elsewhere
        return None
    for text in target.values():
        if "{" not in text:
            continue
        fault = arguments(text).fault
        if fault and not any(arguments(original).fault for original in source.values()):
            return fault
    lost = _lost(source, target)
    unknown = _unknown(source, target)
    faults = []
    if lost:
        faults.append(f"lacks {', '.join(sorted(lost))}")
    if unknown:
        faults.append(f"has {', '.join(sorted(unknown))}, which the source lacks")
    return " and ".join(faults) or None


def advice_on_order(source: Mapping[str, str], target: Mapping[str, str], syntax: str) -> str:
    """Empty unless the translation has the source's `%s` and `%d`, unnumbered and in another order."""
    wanted = _printf_types(source)
    given = _printf_types(target)
    if wanted == given or sorted(wanted) != sorted(given):
        return ""
    if syntax == "python":
        return "Hint: Their order differs from the source's, and Python can't number them: keep its order"
    unused = list(enumerate(wanted, 1))
    numbered = []
    for kind in given:
        position = next(position for position, other in unused if other == kind)
        unused.remove((position, kind))
        numbered.append(f"%{position}${kind}")
    return f"Hint: Their order differs from the source's, so number them: {', '.join(numbered)}"


def _printf_types(forms: Mapping[str, str]) -> list[str]:
    """Those of the general form, in order, without their `%` and number."""
    spellings = [spelt for placeholder, spelt in _in_general_form(forms).items() if placeholder.style == "printf"]
    return [spelt[1:].rpartition("$")[2] for spelt in spellings]
