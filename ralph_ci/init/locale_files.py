"""Finding a repository's locale files, and the patterns that describe them."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ralph_ci.checks.translations.check import load
from ralph_ci.checks.translations.formats import format_of, holds_its_source
from ralph_ci.checks.translations.locales import Spot, known_spots
from ralph_ci.checks.translations.messages import Message, Unreadable
from ralph_ci.checks.translations.pairing import ENGLISH, LOCALE
from ralph_ci.core.patterns import literal_pattern
from ralph_ci.init.projects import Folder
from ralph_ci.init.proposal import Keys, Proposal

_NOT_SHIPPED = re.compile(r"(^|/)(\.|(tests?|spec|__tests__|fixtures?|testdata|examples?|dist|build)/)", re.IGNORECASE)
_TELLING_PATH = re.compile(r"locale|lang|i18n|l10n|intl|transl|messages|nls", re.IGNORECASE)


class _Domain(NamedTuple):
    """The files whose paths differ only in the locale."""

    before: str
    after: str
    locales: list[str]

    @property
    def example(self) -> str:
        return self.path(self.locales[0])

    def path(self, locale: str) -> str:
        return self.before + locale + self.after


class _Settings(NamedTuple):
    sources: list[str]
    targets: list[str]
    missing_source: str = ""
    """The English file that has to be made first."""


def translations(repo: Folder) -> Iterator[Proposal]:
    """One subagent for each format."""
    by_format = _settings_by_format(repo)
    for format_name, all_settings in by_format.items():
        name = f"{format_name}-translations" if len(by_format) > 1 else "translations"
        usable = [settings for settings in all_settings if not settings.missing_source]
        if usable:
            yield _proposal(name, usable)
        for settings in all_settings:
            if settings.missing_source:
                obstacle = f"write {settings.missing_source}, with each key as its own text: no file holds the source"
                yield _proposal(name, [settings])._replace(obstacle=obstacle)


def _proposal(name: str, all_settings: Sequence[_Settings]) -> Proposal:
    sources = list(dict.fromkeys(source for settings in all_settings for source in settings.sources))
    targets = [target for settings in all_settings for target in settings.targets]
    keys: Keys = {"source": sources, "targets": targets} if sources else {"targets": targets}
    return Proposal(
        name=name,
        purpose="Every locale must have every message, with the same placeholders",
        paths=_rule_paths(sources, targets),
        keys={"verify": {"check": "translations", **keys}},
        keys_with_agent={"uses": "check-translations", "with": keys},
    )


def _settings_by_format(repo: Folder) -> dict[str, list[_Settings]]:
    """The settings for each layout of files that has something to check."""
    domains = _domains(repo)
    has_english = any(locale in ENGLISH for domain in domains for locale in domain.locales)
    layouts_by_format: dict[str, dict[tuple[str, ...], list[_Domain]]] = {}
    for domain in domains:
        format_name = format_of(domain.example) or ""
        layouts = layouts_by_format.setdefault(format_name, {})
        layouts.setdefault(_layout(domain), []).append(domain)

    by_format: dict[str, list[_Settings]] = {}
    for format_name, layouts in layouts_by_format.items():
        for alike in layouts.values():
            settings = _settings(repo, alike, has_english)
            if settings.targets:
                by_format.setdefault(format_name, []).append(settings)
    return by_format


def _rule_paths(sources: Sequence[str], targets: Sequence[str]) -> list[str]:
    translated = [target.replace(LOCALE, "*") for target in targets if not target.startswith("!")]
    english = {target.replace(LOCALE, locale) for target in targets for locale in ENGLISH}
    return translated + [source for source in sources if source not in english]


def _domains(repo: Folder) -> list[_Domain]:
    """A path may hold several things that look like a locale. The one that varies most among its neighbours is it."""
    spots_by_path = []
    for path in repo.files:
        if format_of(path) and not path.endswith(".pot") and not _NOT_SHIPPED.search(path):
            spots_by_path.append([spot for spot in known_spots(path) if _is_whole(spot)])
    variety = Counter((spot.before, spot.after) for spots in spots_by_path for spot in spots)

    domains: dict[tuple[str, str], _Domain] = {}
    for spots in filter(None, spots_by_path):
        before, locale, after = max(spots, key=lambda spot: variety[spot.before, spot.after])
        domains.setdefault((before, after), _Domain(before, after, [])).locales.append(locale)
    return list(domains.values())


def _is_whole(spot: Spot) -> bool:
    # Spring's `application-it.properties` is a profile.
    is_profile = spot.after == ".properties" and spot.before.endswith("-")
    return spot.after[0] in "./" and not is_profile


def _layout(domain: _Domain) -> tuple[str, ...]:
    """Equal for the domains that one pattern can describe."""
    folder, name = posixpath.split(domain.before)
    if "/" in domain.after:
        return domain.before, posixpath.splitext(domain.after)[1]
    return folder, name[-1:], domain.after


def _pattern(domains: Sequence[_Domain], locale: str) -> str:
    before, after, _ = domains[0]
    folder, name = posixpath.split(before)
    if len(domains) == 1:
        start = _escaped(before)
        end = _escaped(after)
    elif "/" in after:
        folders = {posixpath.dirname(domain.after) for domain in domains}
        below = _escaped(folders.pop()).rstrip("/") if len(folders) == 1 else "/**"
        start = _escaped(before)
        end = f"{below}/*{posixpath.splitext(after)[1]}"
    else:
        start = posixpath.join(_escaped(folder), "*" + name[-1])
        end = _escaped(after)
    return _anchored(start + locale + end)


def _escaped(text: str) -> str:
    return literal_pattern(text)[1:]


def _anchored(pattern: str) -> str:
    return pattern if "/" in pattern and not pattern.startswith("!") else f"/{pattern}"


def _settings(repo: Folder, domains: list[_Domain], has_english: bool) -> _Settings:
    """The `translations` check's settings for domains of one layout. No targets where there is nothing to check."""
    locales = list(dict.fromkeys(locale for domain in domains for locale in domain.locales))
    english = next((locale for locale in ENGLISH if locale in locales), None)
    targets = [_pattern(domains, LOCALE)]
    without_english = [*targets, f"!{_pattern(domains, english)}"] if english else targets
    example = domains[0].example
    is_gettext = format_of(example) == "gettext"

    if is_gettext and english and not _is_mostly_blank(repo, domains, english):
        return _Settings([], targets)
    if locales == [english]:
        return _Settings([], [])
    if is_gettext:
        return _Settings([], without_english)

    default_files = list(filter(None, (_default_file(repo, domain) for domain in domains)))
    if default_files:
        return _Settings([_anchored(_escaped(path)) for path in default_files], without_english)

    if english and _can_be_source(repo, domains, english):
        return _Settings([_pattern(domains, english)], targets)
    if holds_its_source(example):
        return _Settings([], targets)
    return _settings_without_english(repo, domains, locales, has_english)


def _settings_without_english(repo: Folder, domains: list[_Domain], locales: list[str], has_english: bool) -> _Settings:
    """`has_english` is about the whole repository."""
    targets = [_pattern(domains, LOCALE)]
    fullest = _fullest_locale(repo, domains, locales)
    if fullest is None or not _can_be_source(repo, domains, fullest):
        return _Settings([], [])
    if _keys_are_the_text(_messages_in(repo, domains, fullest)):
        return _Settings([_pattern(domains, "en")], targets, missing_source=domains[0].path("en"))
    if has_english:
        return _Settings([], [])
    return _Settings([_pattern(domains, fullest)], targets)


def _keys_are_the_text(messages: Sequence[Message]) -> bool:
    """As in Laravel's JSON files. Every file is then a translation, however full it is."""
    sentences = [message for message in messages if " " in message.name and message.name != message.text]
    return len(sentences) * 4 > len(messages)


def _is_mostly_blank(repo: Folder, domains: Sequence[_Domain], locale: str) -> bool:
    """An English gettext catalogue usually is, since its keys are the text."""
    messages = _messages_in(repo, domains, locale)
    filled = [message for message in messages if message.text]
    return len(filled) * 2 <= len(messages)


def _can_be_source(repo: Folder, domains: Sequence[_Domain], locale: str) -> bool:
    example = domains[0].example
    is_telling = _TELLING_PATH.search(example) is not None
    if is_telling and format_of(example) != "php":
        return True  # a broken file is for the first run to report
    is_translated = any(locale in domain.locales and len(domain.locales) > 1 for domain in domains)
    if not is_telling and not is_translated:
        return False
    return bool(_messages_in(repo, domains, locale))


def _messages_in(repo: Folder, domains: Sequence[_Domain], locale: str) -> list[Message]:
    messages = []
    for domain in domains:
        if locale in domain.locales:
            with suppress(Unreadable):
                messages += load(repo.root, domain.path(locale)).messages
    return messages


def _default_file(repo: Folder, domain: _Domain) -> str | None:
    """Java's `messages.properties`, or the `messages.xlf` that Angular extracts, perhaps into a folder above."""
    path = Spot(domain.before, "", domain.after).without_locale
    if format_of(path) == "properties":
        return path if (repo.root / path).is_file() else None
    if format_of(path) != "xliff" or "/" in domain.after:
        return None
    namesakes = [file for file in repo.files if posixpath.basename(file) == posixpath.basename(path)]
    near = [file for file in namesakes if path.startswith(posixpath.dirname(file))]
    return max(near, key=len, default=None)


def _fullest_locale(repo: Folder, domains: Sequence[_Domain], locales: Sequence[str]) -> str | None:
    """The likeliest source where there is no English."""
    if len(locales) < 2 or not _TELLING_PATH.search(domains[0].path("")):
        return None
    return max(locales, key=lambda locale: len(_messages_in(repo, domains, locale)))
