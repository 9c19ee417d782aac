"""Keys that are the plural forms of one message, and the forms that a language needs."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from babel import Locale, UnknownLocaleError

from ralph_ci.checks.translations.locales import language_of
from ralph_ci.checks.translations.messages import Message

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_ALL_FORMS = "\0plural"
_NO_PLURAL = frozenset({"other"})
_FORM = re.compile(r"(.+)([._])(zero|one|two|few|many|other|plural|=?[0-9]{1,3})", re.DOTALL)


@cache
def forms_of(locale: str, ordinal: bool = False) -> frozenset[str] | None:
    """The forms that everyday whole numbers take, by the Unicode CLDR; None for an unknown language."""
    try:
        language = Locale(language_of(locale))
    except (UnknownLocaleError, ValueError, OSError):
        return None
    return frozenset(map(language.ordinal_form if ordinal else language.plural_form, range(200)))


def _families(messages: Sequence[Message]) -> dict[str, dict[str, Message]]:
    """The keys that end like a plural form, by the name before that ending."""
    families: dict[str, dict[str, Message]] = {}
    for message in messages:
        parts = _FORM.fullmatch(message.name)
        if parts and "" in message.forms:
            families.setdefault(parts[1], {})[parts[3]] = message
    return families


def _counts(family: dict[str, Message]) -> bool:
    return any("count" in message.text for message in family.values())


def _plural_names(source: Sequence[Message], target: Sequence[Message]) -> set[str]:
    """The messages that have plural forms in either file."""
    names = {message.name for message in source}
    sections = {message.name.rpartition(".")[0] for message in source if not _FORM.fullmatch(message.name)}
    in_source = _families(source)
    in_target = _families(target)

    def in_forms(name: str, family: dict[str, Message]) -> bool:
        if "plural" in family:
            return name in names and (_counts(family) or "0" in in_target.get(name, {}))
        if "other" not in family:
            return {"one", "few", "many"} <= family.keys()
        has_two_forms = len((family.keys() | in_target.get(name, {}).keys()) & set(CATEGORIES)) > 1
        # `reason.other` beside `reason.spam` is no plural form.
        if name in sections:
            return has_two_forms and _counts(family)
        # Nor is `and_other` beside `and_others`.
        return has_two_forms or (_counts(family) and f"{family['other'].name}s" not in names)

    only_in_target = {name: family for name, family in in_target.items() if name in names and name not in in_source}
    plural_names = {name for name, family in in_source.items() if in_forms(name, family)}
    for name, family in only_in_target.items():
        if family.keys() & {"other", "many"} or _counts(family):
            plural_names.add(name)
    return plural_names


def join_forms(source: Sequence[Message], target: Sequence[Message]) -> tuple[list[Message], list[Message]]:
    """Both files' messages, with the forms of each plural as one message."""
    plural = _plural_names(source, target)
    # Beside `item_one` and `item_other`, `item` and `item_2` are messages of their own.
    complete = {name: family for name, family in _families(source).items() if {"one", "other"} <= family.keys()}
    apart = set(complete) | {m.name for family in complete.values() for form, m in family.items() if form.isdigit()}
    apart &= {message.name for message in source if not re.search(r"\.[0-9]+$", message.name)}
    return _joined(source, plural, apart), _joined(target, plural, apart)


def _joined(messages: Sequence[Message], plural: Collection[str], apart: Collection[str]) -> list[Message]:
    joined: list[Message] = []
    forms_by_name: dict[str, dict[str, str]] = {}
    for message in messages:
        parts = _FORM.fullmatch(message.name)
        name, form = (parts[1], parts[3]) if parts and parts[1] in plural else (message.name, "")
        if name not in plural or message.name in apart or "" not in message.forms:
            joined.append(message)
            continue
        if name not in forms_by_name:
            forms_by_name[name] = {}
            joined.append(Message((name, _ALL_FORMS), name, message.line, forms_by_name[name]))
        forms_by_name[name][form] = message.forms[""]
    return joined


def lacking_forms(source: Message, target: Message, locale: str) -> tuple[list[str], list[str]]:
    """The forms that the target must have and lacks, and those that only its language's grammar asks for."""
    empty = [form for form, text in target.forms.items() if not text.strip()]
    # i18next before version 21 has `key` and `key_plural`, or else `key_0`, `key_1` and so on.
    if "plural" in source.forms and target.forms.keys() <= {"", "plural"} and forms_of(locale) != _NO_PLURAL:
        return [form or "singular" for form in ("", "plural") if not target.forms.get(form)], []
    if target.original is not None or not target.forms.keys() & CATEGORIES:
        return empty, []
    needed = forms_of(locale, source.name.endswith("_ordinal")) or _NO_PLURAL
    # i18next takes `key` where `key_one` is absent.
    wanted, given = ({"one": message.forms.get("", ""), **message.forms} for message in (source, target))
    lacking = [form for form in CATEGORIES if form in needed and not given.get(form, "").strip()]
    required = [form for form in lacking if form in empty or wanted.get(form) or "other" not in target.forms]
    return required, [form for form in lacking if form not in required]
