"""Running the check: reading each pair of files, and telling what was found."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph_ci.checks.builtin import NoEvidence, in_time
from ralph_ci.checks.translations.compare import Fault, as_source, compare
from ralph_ci.checks.translations.formats import holds_its_source, read_catalog
from ralph_ci.checks.translations.messages import Catalog, Message, Unreadable
from ralph_ci.checks.translations.pairing import Pair, find_pairs
from ralph_ci.checks.translations.undefined import undefined_keys
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest, TestCase
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import counted, one_line, plain, printable_path

MAX_FILE_BYTES = 20 * 2**20


def run(request: CheckRequest, deadline: float) -> CheckOutcome:
    settings = request.spec.settings
    pairs = find_pairs(
        request.all_files(), settings.get("source", ()), settings["targets"], settings.get("locales", ())
    )
    results = list(_check_pairs(request.root, pairs, deadline))
    faults = [result for result in results if isinstance(result, Fault)]
    # The test guard then takes back a call that got rid of a failure by deleting the file or the entry.
    tests = tuple(result for result in results if isinstance(result, TestCase))
    if not faults and not any(pair.source for pair in pairs) and len(tests) == len(pairs):
        raise NoEvidence("The targets hold no message, so nothing was checked")
    if "used_in" in settings:
        faults += _undefined(request, pairs, deadline)
    excerpts = {fault.finding: _described(fault) for fault in faults}
    return CheckOutcome(
        findings=tuple(fault.finding for fault in faults),
        output=_listing(pairs, faults),
        tests=tests,
        excerpts=excerpts,
    )


def load(root: Path, path: str) -> Catalog:
    """Raises Unreadable."""
    try:
        file = (root / path).resolve()
        if not file.is_relative_to(root.resolve()) or not file.is_file():
            raise Unreadable("it is no regular file inside the repository")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Unreadable(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB. Split it")
        return read_catalog(file.read_bytes(), path)
    except (OSError, RuntimeError) as error:  # a loop of links is a RuntimeError before Python 3.13
        raise Unreadable(getattr(error, "strerror", None) or "its links go round in a circle") from None


def _undefined(request: CheckRequest, pairs: Sequence[Pair], deadline: float) -> list[Fault]:
    paths = {pair.source for pair in pairs if pair.source}
    paths |= {pair.target for pair in pairs if not pair.source and pair.exists and holds_its_source(pair.target)}
    try:
        sources = {path: load(request.root, path).messages for path in in_time(sorted(paths), deadline)}
    except Unreadable:  # it has its own finding, and every key would seem to be undefined
        return []
    return [Fault(finding) for finding in undefined_keys(request, sources, deadline)]


def _unreadable(path: str, error: Unreadable) -> Fault:
    return Fault(Finding(one_line(f"The file can't be read: {error}"), path, error.line, rule=UNPARSED))


def _looked_at(what: str, path: str) -> TestCase:
    return TestCase("", f"the check of {what}", "passed", path)


def _remarks(path: str, catalog: Catalog) -> Iterator[Fault]:
    return (Fault(remark._replace(path=path)) for remark in catalog.remarks)


def _check_pairs(root: Path, pairs: Sequence[Pair], deadline: float) -> Iterator[Fault | TestCase]:
    sources: dict[str, list[Message]] = {}
    named = sorted({pair.source for pair in pairs if pair.source})
    for path in named:
        try:
            catalog = load(root, path)
            sources[path] = as_source(catalog.messages)
            yield from _remarks(path, catalog)
        except Unreadable as error:
            yield _unreadable(path, error)
    if not named and not any(holds_its_source(pair.target) for pair in pairs):
        raise NoEvidence("No target has a source to be compared with. Set `source` to the untranslated files")
    has_text = any(message.text for messages in sources.values() for message in messages)
    if named and len(sources) == len(named) and not has_text:
        yield Fault(Finding("The source holds no text, so nothing was compared", named[0], 1, rule=UNPARSED))
    for pair in in_time(pairs, deadline):
        if pair.exists and (pair.source or holds_its_source(pair.target)):
            yield _looked_at(pair.target, pair.target)
        try:
            yield from _check_target(root, pair, sources)
        except Unreadable as error:
            yield _unreadable(pair.target, error)


def _check_target(root: Path, pair: Pair, sources: dict[str, list[Message]]) -> Iterator[Fault | TestCase]:
    catalog = load(root, pair.target) if pair.exists else Catalog([])
    yield from _remarks(pair.target, catalog)
    if pair.source in sources:
        yield from compare(sources[pair.source], catalog.messages, pair)
    elif not pair.source and holds_its_source(pair.target):
        own = as_source(catalog.messages, own=True)
        yield from (_looked_at(f"{message.name!r} in {pair.target}", pair.target) for message in own if message.text)
        yield from compare(own, catalog.messages, pair)
    elif not pair.source:
        yield Fault(Finding("No source file belongs to this file", pair.target, 1, "warning", "extra"))


def _listing(pairs: Sequence[Pair], faults: Sequence[Fault]) -> str:
    """Errors first, since the end of a long output may be cut."""
    errors = [fault for fault in faults if fault.finding.level == "error"]
    warnings = [fault for fault in faults if fault.finding.level == "warning"]
    counts = f"{counted(len(errors), 'error')}, {counted(len(warnings), 'warning')}"
    lines = [f"{counted(len(pairs), 'translated file')}: {counts}"]
    lines += [
        f"{printable_path(pair.target)} doesn't exist yet; its source is {printable_path(pair.source or '')}"
        for pair in pairs
        if not pair.exists
    ]
    return "\n".join([*lines, *map(_described, errors + warnings)]) + "\n"


def _described(fault: Fault) -> str:
    finding = fault.finding
    description = f"{finding} [{finding.rule}{', warning' if finding.level == 'warning' else ''}]"
    if fault.source_text:
        description += f"; source text: {json.dumps(fault.source_text, ensure_ascii=False)}"
    return plain(description)
