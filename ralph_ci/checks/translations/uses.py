"""The keys that templates and code name literally. A key that is put together at run time is not seen."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph_ci.checks.comments import with_blank_comments
from ralph_ci.checks.translations.formats.tree import line_finder
from ralph_ci.core.text import decode_saved

_LITERAL = r"""(?P<literal>'(?:[^'\\\n]|\\.){1,1000}+'|"(?:[^"\\\n]|\\.){1,1000}+"|`[^`\\\n]{1,1000}+`)"""
_FUNCTIONS = (
    r"__|_|trans|trans_choice|transChoice|@lang|@choice|Lang::(?:get|choice)|TranslatableMessage"
    r"|[un]?gettext(?:_lazy|_noop)?|\$?t"
)
_USES = (
    # A function's first argument, where that is the whole of it. Of methods, only those that translate.
    re.compile(
        rf"(?:(?<![\w$.@])(?<!->)(?<!::)(?:{_FUNCTIONS})|(?:->|\.)(?:trans|transChoice|\$?t|n?gettext))"
        rf"\(\s*{_LITERAL}\s*(?=[,)])"
    ),
    # gettext with a context, which comes first.
    re.compile(rf"""\bn?pgettext(?:_lazy)?\(\s*(?:'[^'\n]*'|"[^"\n]*")\s*,\s*{_LITERAL}\s*(?=[,)])"""),
    # Twig's filter, unless the literal ends a concatenation.
    re.compile(rf"(?:\{{\{{-?|[(\[,:=?])\s*{_LITERAL}\s*\|\s*trans(?:choice)?\b"),
    # Django's tag; i18next's component.
    re.compile(rf"\{{%-?\s*trans(?:late)?\s+{_LITERAL}(?!\s*\|)"),
    re.compile(rf"\bi18nKey=\{{?{_LITERAL}(?!\s*\+)"),
)
# The blocks of Twig, Jinja and Django, as long as they hold no tag.
_BLOCK = re.compile(
    r"""\{%-?\s*(?:block)?trans(?:late)?(?P<options>\s+[^'"\s%](?:[^%]|%(?!\})){0,200}+|\s*-?)%\}"""
    r"(?P<text>(?:[^{]|\{\{\s*\w+\s*\}\}){1,2000}+)\{%-?\s*(?:end|plural)"
)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_DJANGO_COMMENT = re.compile(r"\{%\s*comment\b.*?(?:endcomment\s*%\}|\Z)|\{#.*?(?:#\}|\Z)", re.DOTALL)
_INTERPOLATION = re.compile(r"""^["`].*(\$\{|\{\$|#\{|\$[A-Za-z_])""")
_ESCAPES = {"n": "\n", "t": "\t"}

_NAME = r"""['"]([\w.+-]+)['"]"""
# After the key: Symfony's argument behind the parameters, or a named one; Twig's `from`; i18next's `ns`.
_DOMAIN = re.compile(
    rf"""[(,]\s*(?:\[[^;]{{0,300}}?\]|\{{[^;]{{0,300}}?\}}|array\([^;]{{0,300}}?\)|\$?\w+)\s*,\s*{_NAME}\s*[,)]"""
    rf"|[(,][^;()]{{0,300}}?\b(?:domain|ns)\s*[:=]\s*{_NAME}|.{{0,200}}?\bfrom\s+{_NAME}\s*-?\Z"
)
_DEFAULT_DOMAIN = re.compile(rf"\b(?:trans_default_domain\s+|useTranslations?\(\s*){_NAME}")


class Use(NamedTuple):
    key: str
    line: int
    domain: str
    """The catalogue that the use or its file names; empty for any."""
    may_have_prefix: bool
    """Its file gives its keys a common start, as with i18next's `keyPrefix`."""


def uses_in(path: str, raw: bytes) -> Iterator[Use]:
    text = decode_saved(with_blank_comments(decode_saved(raw).encode(), path)).replace("\r\n", "\n")
    if "\0" in text:
        return
    if path.endswith(".py"):  # a template's tags there are examples in a docstring
        text = text.replace("{%", "{ ")
    elif "{%" in text or "{{" in text:
        text = _DJANGO_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    line_at = line_finder(text)
    default_domain = _first_group(_DEFAULT_DOMAIN.search(text))
    may_have_prefix = bool(re.search(r"\b(keyPrefix|getFixedT)\b", text))
    for key, offset, domain in sorted(_keys(text), key=lambda use: use[1]):
        yield Use(key=key, line=line_at(offset), domain=domain or default_domain, may_have_prefix=may_have_prefix)


def _keys(text: str) -> Iterator[tuple[str, int, str]]:
    """Key, offset and domain."""
    for pattern in _USES:
        for use in pattern.finditer(text):
            if not _INTERPOLATION.match(use["literal"]):
                key = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), use["literal"][1:-1])
                yield key, use.start("literal"), _first_group(_DOMAIN.match(text, use.end()))
    for block in _BLOCK.finditer(text):
        key = _VARIABLE.sub(r"%(\1)s", block["text"]).strip()
        if key:
            yield key, block.start(), _first_group(_DOMAIN.match(block["options"]))


def _first_group(match: re.Match[str] | None) -> str:
    return next(filter(None, match.groups())) if match else ""
