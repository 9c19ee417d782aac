"""One target's messages against its source's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.checks.translations.format_strings import format_fault
from ralph_ci.checks.translations.locales import is_known_locale, language_of, looks_like_locale, normal
from ralph_ci.checks.translations.messages import Key, Message, Unreadable, keyed_message
from ralph_ci.checks.translations.pairing import Pair
from ralph_ci.checks.translations.placeholders import advice_on_order, placeholder_fault
from ralph_ci.checks.translations.plurals import join_forms, lacking_forms
from ralph_ci.checks.translations.stand_ins import is_another_language, is_copied_sentence, stub_in
from ralph_ci.core.findings import Finding, Level
from ralph_ci.core.text import one_line


class Fault(NamedTuple):
    finding: Finding
    source_text: str = ""
    """Kept out of the finding, so that a reworded source doesn't undo a baseline."""


class _Flaw(NamedTuple):
    rule: str
    level: Level
    text: str
    """What follows the message's name."""
    advice: str = ""


def as_source(messages: Sequence[Message], own: bool = False) -> list[Message]:
    """With the text that is to be translated as each message's forms. `own`: `messages` are the target's."""
    return [_as_source(message, own) for message in messages]


def _as_source(message: Message, own: bool) -> Message:
    if message.original is not None and (own or message.fuzzy or not message.text):
        return message._replace(forms=message.original)
    if message.original is None and not message.text and " " in message.key[-1]:  # the key is the text
        return message._replace(forms={"": message.key[-1]})
    return message


def compare(source: Sequence[Message], target: Sequence[Message], pair: Pair) -> Iterator[Fault]:
    """Raises Unreadable."""
    source, target, locale = _below_root_keys(source, target, pair)
    if all(message.original is None for message in (*source[:1], *target[:1])):
        source, target = join_forms(source, target)
    matched, extra = _match(source, target)
    line = 1
    for wanted in source:
        translation = matched.get(wanted.key)
        # an absent key belongs behind the one before it
        if translation:
            line = translation.line
        for flaw in _flaws(wanted, translation, locale, pair):
            text = f"`{one_line(wanted.name)}` {flaw.text}"
            yield Fault(Finding(text, pair.target, line, flaw.level, flaw.rule, advice=flaw.advice), wanted.text)
    for message in extra:
        if message.text:
            text = f"`{one_line(message.name)}` is not in the source"
            yield Fault(Finding(text, pair.target, message.line, "warning", "extra"))


def _flaws(wanted: Message, translation: Message | None, locale: str, pair: Pair) -> Iterator[_Flaw]:
    if not wanted.text.strip():
        return
    # A blank is a real translation of a separator such as ",", but of no word.
    if not translation or not translation.text or (translation.text.isspace() and any(map(str.isalnum, wanted.text))):
        yield _Flaw("missing", "error", "has no translation")
        return
    if stub := stub_in(wanted, translation):
        yield _Flaw("missing", "error", f"has no translation, only the stub `{one_line(stub, 80)}`")
        return
    if wanted.forms.keys() != {""} or translation.forms.keys() != {""}:
        required, advised = lacking_forms(wanted, translation, locale)
        if required:
            yield _Flaw("missing", "error", f"lacks the plural form {', '.join(required)}")
            return
        if advised:
            yield _Flaw("plural", "warning", f"lacks the plural form {', '.join(advised)}, which its language has")
    if translation.fuzzy:
        yield _Flaw("fuzzy", "error", "is marked as unfinished. Check the translation, then remove the mark")
    elif _is_outdated(wanted, translation):
        yield _Flaw("fuzzy", "error", "translates another <source> than the source file has. Bring both up to date")
    else:
        filled_forms = {form: text for form, text in translation.forms.items() if text}
        if fault := placeholder_fault(wanted.forms, filled_forms, wanted.name):
            advice = advice_on_order(wanted.forms, filled_forms, translation.syntax)
            yield _Flaw("placeholder", "error", one_line(fault) + ("." if advice else ""), one_line(advice))
        elif fault := format_fault(wanted, translation, pair.target):
            yield _Flaw("placeholder", "error", one_line(fault))
        elif is_copied_sentence(wanted, translation) and is_another_language(locale, pair.source_locale):
            yield _Flaw("untranslated", "warning", "is the same as in the source")


def _is_outdated(wanted: Message, translation: Message) -> bool:
    """Whether two XLIFF units share their id, but not their source."""
    return len(wanted.aliases) == len(translation.aliases) == 2 and wanted.aliases[0] != translation.aliases[0]


def _match(source: Sequence[Message], target: Sequence[Message]) -> tuple[dict[Key, Message], list[Message]]:
    """Each source key's message in the target, and the target's other messages. No message serves twice."""
    spare = {message.key: message for message in target}
    matched = {message.key: spare.pop(message.key) for message in source if message.key in spare}
    by_alias: dict[str, list[Key]] = {}
    for message in spare.values():
        for alias in message.aliases:
            by_alias.setdefault(alias, []).append(message.key)
    for rank in (0, 1):
        for message in source:
            if message.key not in matched and rank < len(message.aliases):
                keys = by_alias.get(message.aliases[rank], [])
                while keys and message.key not in matched:
                    if translation := spare.pop(keys.pop(), None):
                        matched[message.key] = translation
    return matched, list(spare.values())


def _root_key(messages: Sequence[Message]) -> str:
    """The one key that all others stand below, if it could be a locale."""
    roots = {message.key[0] for message in messages}
    is_nested = any(len(message.key) > 1 and message.original is None for message in messages)
    if len(roots) != 1 or not is_nested:
        return ""
    root = roots.pop()
    return root if looks_like_locale(root.lstrip(":")) else ""


def _below(root: str, messages: Sequence[Message]) -> list[Message]:
    return [keyed_message(m.key[1:], m.line, m.text) for m in messages if m.key[0] == root and len(m.key) > 1]


def _below_root_keys(
    source: Sequence[Message], target: Sequence[Message], pair: Pair
) -> tuple[Sequence[Message], Sequence[Message], str]:
    """Both files without the locale that Rails puts above all keys, and the target's locale."""
    source_root = _root_key(source)
    target_root = _root_key(target)
    source_locale = source_root.lstrip(":")
    target_locale = target_root.lstrip(":")
    if pair.source_locale:
        source_has_root = bool(source_root) and language_of(source_locale) == language_of(pair.source_locale)
    else:
        source_has_root = is_known_locale(source_locale) and (source_root != target_root or source_locale == "en")
    if not source_has_root:
        is_own_locale = bool(target_root) and normal(target_locale) == normal(pair.locale)
        if is_own_locale and all(message.key[0] != target_root for message in source):
            target = _below(target_root, target)
        return source, target, pair.locale
    if target_root == source_root and normal(source_locale) != normal(pair.locale):
        reason = f"its root key is `{target_root}`, as in the source. Make it the file's own locale"
        raise Unreadable(reason, max(1, target[0].line - len(target[0].key) + 1))
    own_roots = (m.key[0] for m in target if len(m.key) > 1 and normal(m.key[0]) == normal(pair.locale))
    root = next(own_roots, "")
    if not root and is_known_locale(target_locale):
        root = target_root
    # Keys that stand outside the locale's root are lost to the application.
    return _below(source_root, source), _below(root, target), root.lstrip(":") or pair.locale
