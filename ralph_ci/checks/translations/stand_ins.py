"""Texts that stand in for a translation: stubs, and copies of the source."""

import re

from ralph_ci.checks.translations.locales import is_known_locale, language_of
from ralph_ci.checks.translations.messages import Message

_FEWEST_WORDS = 4
# Tags, links, and the placeholders of all styles.
_NO_WORDS = re.compile(r"<[^<>]*>|\S+://\S+|\{[^{}]*\}|%\(\w+\)\w|%\w+%?|(?<!\w):\w+|\$\w+\$?")
_WORD = re.compile(r"[^\W\d_]{2}|^[aI]$")


def stub_in(source: Message, target: Message) -> str | None:
    """What an extractor or a person left to be filled in later."""
    for text in map(str.strip, target.forms.values()):
        # `__bold__` is Markdown, or a placeholder.
        if re.match(r"__[^_\s]", text) and "__" not in text[2:] and not source.text.startswith("__"):
            return text
        # In Spanish, it is the right translation of "ALL".
        if text == "TODO" and not source.text.isupper():
            return text
    return None


def is_another_language(locale: str, source_locale: str) -> bool:
    """A source whose path names no locale is taken for English."""
    if not is_known_locale(source_locale):
        source_locale = "en"
    return is_known_locale(locale) and language_of(locale) != language_of(source_locale)


def is_copied_sentence(source: Message, target: Message) -> bool:
    """Shorter texts, such as names, are often the same in two languages."""
    originals = {text.strip() for text in source.forms.values()}
    for text in map(str.strip, target.forms.values()):
        if text in originals:
            words = [word for word in _NO_WORDS.sub(" ", text).split() if _WORD.search(word)]
            if len(words) >= _FEWEST_WORDS:
                return True
    return False
