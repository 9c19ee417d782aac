"""Finding a repository's locale files, and the patterns that describe them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.app.starter.proposal import Keys, Proposal, Repo
from ralph_ci.checks.translations.audit import load
from ralph_ci.checks.translations.formats import format_of, holds_its_source
from ralph_ci.checks.translations.locales import Spot, known_spots
from ralph_ci.checks.translations.messages import Message, Unreadable
from ralph_ci.checks.translations.pairing import ENGLISH, LOCALE
from ralph_ci.core.patterns import literal_pattern

_NOT_SHIPPED = re.compile(r"(^|/)(\.|(tests?|spec|__tests__|fixtures?|testdata|examples?|dist|build)/)", re.IGNORECASE)
_TELLING_PATH = re.compile(r"locale|lang|i18n|l10n|intl|transl|messages|nls", re.IGNORECASE)


class _Domain(NamedTuple):
    """The files whose paths differ only in the locale."""

    before: str
    after: str
    locales: list[str]

    def path(self, locale: str) -> str:
        return self.before + locale + self.after


class _Settings(NamedTuple):
    sources: list[str]
    targets: list[str]


def translations(repo: Repo) -> Iterator[Proposal]:
    """One subagent for each format."""
    by_format: dict[str, dict[tuple[str, ...], list[_Domain]]] = {}
    domains = _domains(repo)
    has_english = any(locale in ENGLISH for domain in domains for locale in domain.locales)
    for domain in domains:
        by_format.setdefault(format_of(domain.path("x")) or "", {}).setdefault(_layout(domain), []).append(domain)
    found = {
        name: [_settings(repo, layout, has_english) for layout in layouts.values()]
        for name, layouts in by_format.items()
    }
    usable = {
        name: kept for name, settings in found.items() if (kept := [setting for setting in settings if setting.targets])
    }
    for name, settings in usable.items():
        sources = list(dict.fromkeys(source for setting in settings for source in setting.sources))
        targets = [target for setting in settings for target in setting.targets]
        keys: Keys = {**({"source": sources} if sources else {}), "targets": targets}
        yield Proposal(
            f"{name}-translations" if len(usable) > 1 else "translations",
            "Every locale must have every message, with the same placeholders",
            _rule_paths(sources, targets),
            {"verify": {"check": "translations", **keys}},
            {"uses": "check-translations", "with": keys},
        )


def _rule_paths(sources: Sequence[str], targets: Sequence[str]) -> list[str]:
    translated = [target.replace(LOCALE, "*") for target in targets if not target.startswith("!")]
    english = {target.replace(LOCALE, locale) for target in targets for locale in ENGLISH}
    return translated + [source for source in sources if source not in english]


def _domains(repo: Repo) -> list[_Domain]:
    """A path may hold several things that look like a locale. The one that varies most among its neighbours is it."""
    paths = (path for path in repo.files if format_of(path) and not _NOT_SHIPPED.search(path))
    places = [[spot for spot in known_spots(path) if _is_whole(spot)] for path in paths if not path.endswith(".pot")]
    variety: dict[tuple[str, str], int] = {}
    for spot in (spot for found in places for spot in found):
        variety[spot.before, spot.after] = variety.get((spot.before, spot.after), 0) + 1
    domains: dict[tuple[str, str], _Domain] = {}
    for found in filter(None, places):
        before, locale, after = max(found, key=lambda spot: variety[spot.before, spot.after])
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
        below = "/**"
        if len(folders) == 1:
            below = _escaped(folders.pop()).rstrip("/")
        start = _escaped(before)
        end = f"{below}/*{posixpath.splitext(after)[1]}"
    else:
        start = posixpath.join(_escaped(folder), "*" + name[-1])
        end = _escaped(after)
    return _anchored(start + locale + end)


def _escaped(text: str) -> str:
    return literal_pattern(text)[1:]


def _anchored(pattern: str) -> str:
    if "/" in pattern and not pattern.startswith("!"):
        return pattern
    return f"/{pattern}"


def _messages(repo: Repo, path: str) -> list[Message]:
    try:
        return load(repo.root, path).messages
    except Unreadable:
        return []


def _settings(repo: Repo, domains: list[_Domain], has_english: bool) -> _Settings:
    locales = list(dict.fromkeys(locale for domain in domains for locale in domain.locales))
    english = next((locale for locale in ENGLISH if locale in locales), None)
    targets = [_pattern(domains, LOCALE)]
    if english:
        without_english = [*targets, f"!{_pattern(domains, english)}"]
    else:
        without_english = targets
    example = domains[0].path(domains[0].locales[0])
    if format_of(example) == "gettext":
        in_english = [domain.path(english) for domain in domains if english and english in domain.locales]
        texts = [message.text for path in in_english for message in _messages(repo, path)]
        # An English catalogue is mostly left empty, since its keys are the text.
        is_blank = sum(map(bool, texts)) * 2 <= len(texts)
        return _Settings([], [] if is_blank and locales == [english] else without_english if is_blank else targets)
    if locales == [english]:
        return _Settings([], [])
    if defaults := [path for domain in domains if (path := _default_file(repo, domain))]:
        return _Settings([_anchored(_escaped(path)) for path in defaults], without_english)
    if has_english:
        source = english
    else:
        source = _fullest_locale(repo, domains, locales)
    is_telling = _TELLING_PATH.search(example)
    if source and (is_telling or any(source in domain.locales and len(domain.locales) > 1 for domain in domains)):
        is_readable = any(_messages(repo, domain.path(source)) for domain in domains if source in domain.locales)
        if is_readable or (is_telling and format_of(example) != "php"):  # a broken file is for the first run to report
            return _Settings([_pattern(domains, source)], targets)
    return _Settings([], targets if holds_its_source(example) else [])


def _default_file(repo: Repo, domain: _Domain) -> str | None:
    """Java's `messages.properties`, or the `messages.xlf` that Angular extracts, perhaps into a folder above."""
    path = Spot(domain.before, "", domain.after).without_locale
    if format_of(path) == "properties":
        if not (repo.root / path).is_file():
            return None
        return path
    if format_of(path) != "xliff" or "/" in domain.after:
        return None
    above = (file for file in repo.files if posixpath.basename(file) == posixpath.basename(path))
    near = [one for one in above if path.startswith(posixpath.dirname(one))]
    return max(near, key=len, default=None)


def _fullest_locale(repo: Repo, domains: Sequence[_Domain], locales: Sequence[str]) -> str | None:
    """The likeliest source where there is no English."""
    if len(locales) < 2 or not _TELLING_PATH.search(domains[0].path("")):
        return None

    def size(locale: str) -> int:
        return sum(len(_messages(repo, domain.path(locale))) for domain in domains if locale in domain.locales)

    return max(locales, key=size)
