"""From the settings and the repository's files to pairs of a source and a target."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ralph_ci.checks.builtin import NoEvidence
from ralph_ci.checks.translations.formats import SUFFIXES, is_gettext, is_locale_file
from ralph_ci.checks.translations.locales import Spot, folder_spots, is_known_locale, known_spots, normal, spots
from ralph_ci.core.patterns import Patterns, expand_braces

LOCALE = "{locale}"
ENGLISH = ("en", "en-US", "en_US", "en-us", "en_us", "en-GB", "en_GB")
_MARK = "LOCALE0MARK"


class Pair(NamedTuple):
    target: str
    source: str | None = None
    spot: Spot | None = None
    """Where the target's path has its locale."""
    source_locale: str = ""
    exists: bool = True

    @property
    def locale(self) -> str:
        return self.spot.locale if self.spot else ""


def _filled(patterns: Sequence[str], locale: str) -> Patterns:
    return Patterns(pattern.replace(LOCALE, locale) for pattern in patterns)


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _domain(spot: Spot) -> str:
    """What the files of one domain share: the path without its locale and suffix."""
    return _stem(spot.before + LOCALE + spot.after).replace(f"/{spot.locale}/", f"/{LOCALE}/")


def _folder(spot: Spot) -> str:
    """The folder that holds all locales."""
    return posixpath.dirname(spot.before).partition(f"/{spot.locale}/")[0].removesuffix(f"/{spot.locale}")


def _is_literal(pattern: str) -> bool:
    return not re.search(r"[*?\[{]|/$", pattern)


def find_pairs(
    files: Sequence[str], source: Sequence[str], targets: Sequence[str], locales: Sequence[str] = ()
) -> list[Pair]:
    """`files` is sorted. Raises NoEvidence."""
    candidates = _match_targets(files, targets, locales)
    sources = _match_sources(files, source, targets, candidates)
    candidates = {path: locale_spots for path, locale_spots in candidates.items() if path not in sources}
    for pattern in targets:
        _require_match(pattern, list(candidates), [*candidates, *sources])
    one_for_all = len(sources) == 1 and len(source) == 1 and _is_literal(source[0]) and is_locale_file(source[0])
    pairs = _pair_up(candidates, sources, one_for_all)
    pairs += _absent_files(pairs, sources, _filled(targets, "*"), locales)
    return _only_locales(pairs, locales) if locales else pairs


def _match_targets(files: Sequence[str], targets: Sequence[str], locales: Sequence[str]) -> dict[str, list[Spot]]:
    """Each target, with the places where its locale may stand."""
    wanted = [pattern for pattern in targets if not pattern.startswith("!")]
    marked = _filled([pattern for pattern in wanted if LOCALE in pattern], _MARK)
    unmarked = Patterns(pattern for pattern in wanted if LOCALE not in pattern)
    matched = {}
    for path in _filled(targets, "*").select(files):
        if not is_locale_file(path) or path.endswith(".pot"):
            continue
        if locale_spots := [spot for spot in spots(path, locales) if _fits(spot, marked)]:
            matched[path] = locale_spots
        elif unmarked.matches(path):
            matched[path] = known_spots(path) + folder_spots(path)
    return matched


def _fits(spot: Spot, marked: Patterns) -> bool:
    """Whether a `{locale}` stands at `spot`, and perhaps at a folder of the same name: `de/app.de.json`."""
    twice = f"/{spot.before}".replace(f"/{spot.locale}/", f"/{_MARK}/")[1:]
    return any(marked.matches(before + _MARK + spot.after) for before in {spot.before, twice})


def _match_sources(
    files: Sequence[str], source: Sequence[str], targets: Sequence[str], candidates: Mapping[str, list[Spot]]
) -> set[str]:
    def in_locale(locale: str) -> set[str]:
        return {path for path, locale_spots in candidates.items() if locale_spots and locale_spots[0].locale == locale}

    has_locale = any(LOCALE in pattern for pattern in targets)
    if not source:
        if not has_locale:
            return set()
        english = next(filter(None, map(in_locale, ENGLISH)), set())
        defaults = {
            locale_spots[0].without_locale for locale_spots in candidates.values() if locale_spots
        }.intersection(files)
        return {path for path in english | defaults if not is_gettext(path)}
    if has_locale and len(source) == 1 and is_known_locale(source[0]):
        matched = set(filter(is_locale_file, _filled([p for p in targets if LOCALE in p], source[0]).select(files)))
    else:
        selections = (set(filter(is_locale_file, _filled(source, locale).select(files))) for locale in ENGLISH)
        matched = next(filter(None, selections), set())
    if not matched:
        raise NoEvidence(_no_match("source", ", ".join(source)))
    return matched


def _no_match(setting: str, pattern: str) -> str:
    return (
        f"`{setting}: {pattern}` matches no locale file. Give a pattern from the repository's root "
        f"for files that git doesn't ignore and that end in {', '.join(SUFFIXES)}"
    )


def _require_match(pattern: str, targets: list[str], with_sources: list[str]) -> None:
    if pattern.startswith("!"):
        return
    if not _filled([pattern], "*").select(targets):
        if not _filled([pattern], "*").select(sorted(with_sources)):
            raise NoEvidence(_no_match("targets", pattern))
        if not targets:
            raise NoEvidence(f"`targets: {pattern}` matches only the source. Name the translated files")
    # `{de,fr}.json` asks for both files, but `de.{yml,yaml}` for either.
    choices = expand_braces(pattern)
    if len({posixpath.splitext(choice)[1] for choice in choices}) == 1:
        for choice in filter(_is_literal, choices):
            if not any(map(Patterns([choice]).matches, with_sources)):
                raise NoEvidence(_no_match("targets", choice))


def _pair_up(candidates: Mapping[str, list[Spot]], sources: set[str], one_for_all: bool) -> list[Pair]:
    """A target belongs to the source whose path differs only in the locale; failing that, to the nearest."""
    ordered = sorted(sources, reverse=True)
    by_stem = {_stem(path): path for path in ordered}
    by_domain = {
        _domain(spot): (path, spot.locale) for path in ordered for spot in (*folder_spots(path), *known_spots(path))
    }

    def by_path(target: str, locale_spots: list[Spot]) -> Pair:
        for spot in locale_spots:
            if default := by_stem.get(_stem(spot.without_locale)):
                return Pair(target, default, spot)
            if sibling := by_domain.get(_domain(spot)):
                source, source_locale = sibling
                return Pair(target=target, source=source, spot=spot, source_locale=source_locale)
        return Pair(target, None, next((spot for spot in locale_spots if is_known_locale(spot.locale)), None))

    pairs = [by_path(target, locale_spots) for target, locale_spots in candidates.items()]
    spare = sorted(sources) if one_for_all else sorted(sources - {pair.source for pair in pairs})
    return [_with_nearest(pair, spare, any_name=len(sources) == 1) for pair in pairs]


def _with_nearest(pair: Pair, spare: Sequence[str], any_name: bool) -> Pair:
    """Gives a pair without a source the fitting one of `spare` that shares the most folders with it."""
    if pair.source:
        return pair

    def domain(path: str) -> str:
        in_name = [spot for spot in known_spots(path) if "/" not in spot.after]
        if in_name:
            path = in_name[0].before + in_name[0].after
        return _stem(posixpath.basename(path)).strip("._-")

    def shared_folders(path: str) -> int:
        return len(posixpath.commonpath([path, pair.target]))

    fitting = [path for path in spare if any_name or domain(path) == domain(pair.target)]
    if not fitting:
        return pair
    source = max(fitting, key=shared_folders)
    return pair._replace(source=source, source_locale=next((spot.locale for spot in known_spots(source)), ""))


def _absent_files(pairs: list[Pair], sources: set[str], targets: Patterns, locales: Sequence[str]) -> list[Pair]:
    """A locale that has one of a folder's domains must have them all."""
    have = {(pair.source, normal(pair.locale)) for pair in pairs}
    taken = sources | {pair.target for pair in pairs}
    folders: dict[tuple[str, str], dict[str, Pair]] = {}
    for pair in pairs:
        if pair.source and pair.spot:
            folders.setdefault((_folder(pair.spot), pair.source_locale), {})[pair.locale] = pair
    absent = {}
    for examples in folders.values():
        example = next(iter(examples.values()))
        for source, pattern in _domains_beside(example, sources):
            for locale in (*examples, *locales):
                spot = Spot(pattern.before.replace(f"/{pattern.locale}/", f"/{locale}/"), locale, pattern.after)
                path = "".join(spot)
                if (source, normal(locale)) not in have and path not in taken and targets.matches(path):
                    have.add((source, normal(locale)))
                    absent[path] = Pair(
                        target=path, source=source, spot=spot, source_locale=example.source_locale, exists=False
                    )
    return list(absent.values())


def _domains_beside(example: Pair, sources: set[str]) -> Iterator[tuple[str, Spot]]:
    """Each source in the folder of `example`'s, and where a translation of it would be."""
    assert example.spot
    folder = _folder(example.spot)
    suffix = posixpath.splitext(example.target)[1]
    yield example.source or "", example.spot
    for source in sorted(path for path in sources if path.startswith(folder)):
        if example.source_locale:
            locale_spots = [
                spot for spot in spots(source, [example.source_locale]) if spot.locale == example.source_locale
            ]
        elif example.spot.after == suffix and example.spot.before.endswith((".", "_", "-")):
            if _stem(source).endswith(tuple(example.spot.before[-1] + locale for locale in ENGLISH)):
                continue
            locale_spots = [Spot(_stem(source) + example.spot.before[-1], "", suffix)]
        else:
            locale_spots = []
        yield from ((source, spot) for spot in locale_spots[:1] if _folder(spot) == folder)


def _only_locales(pairs: list[Pair], locales: Sequence[str]) -> list[Pair]:
    wanted = set(map(normal, locales))
    present = {normal(locale) for pair in pairs for locale in (pair.locale, pair.source_locale)}
    kept = [pair for pair in pairs if normal(pair.locale) in wanted]
    lacking = [locale for locale in locales if normal(locale) not in present or not kept]
    if lacking:
        raise NoEvidence(f"`targets` matches no file for `locales: {', '.join(lacking)}`. Correct either setting")
    return kept
