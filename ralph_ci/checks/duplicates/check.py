"""Which files are the project's, which the vendors', and which of the first copy one of the second."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.builtin import Broken, NoEvidence, in_time, read_source
from ralph_ci.checks.comments import syntax_of
from ralph_ci.checks.duplicates import DEFAULT_MIN_SIZE, DEFAULT_VENDOR
from ralph_ci.checks.duplicates.index import Index
from ralph_ci.core.check import CheckOutcome, CheckRequest
from ralph_ci.core.findings import Finding
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import counted, printable_path

_MEANT_TO_BE_COPIED = re.compile(r"(^|/)(LICEN[CS]E|COPYING|NOTICE)([-.][^/]*)?$")


def run(request: CheckRequest, deadline: float) -> CheckOutcome:
    min_size = request.spec.settings.get("min_size", DEFAULT_MIN_SIZE)
    root = f"{request.root}/"
    folders = _vendor_folders(request)
    own = _own_files(request, folders)
    index = Index(min_size)
    for path in in_time(own, deadline):
        if not os.path.islink(root + path):
            index.add(path, read_source(root + path))

    vendor_files = sorted(in_time((path for folder in folders for path in _files_below(root, folder)), deadline))
    if not vendor_files:
        raise Broken(f"There is no file in {', '.join(folders)}. Install the project's dependencies first.")
    originals: dict[str, str] = {}
    for original in in_time(filter(index.has_kind_of, vendor_files), deadline):
        for path in index.copies_of(original, read_source(root + original)):
            originals.setdefault(path, original)

    advice = "Use the package's own file, and delete the copy."
    findings = tuple(
        Finding(f"This is a copy of {printable_path(original)}. {advice}", path, 1, rule="duplicate")
        for path, original in sorted(originals.items())
    )
    if findings:
        return CheckOutcome(findings)
    summary = f"No copy among {counted(len(own), 'file')} of {counted(len(vendor_files), 'vendor file')}."
    return CheckOutcome(output=summary)


def _vendor_folders(request: CheckRequest) -> list[str]:
    root = request.root
    named = request.spec.settings.get("vendor")
    folders = []
    for pattern in named or DEFAULT_VENDOR:
        # As in a pattern, a leading slash is the root.
        spellings = dict.fromkeys([glob.escape(pattern.strip("/")), re.sub(r"/\*\*$", "", pattern).strip("/")])
        matches = (match for spelling in spellings for match in glob.glob(spelling, root_dir=root, include_hidden=True))
        matching_folders = [os.path.normpath(match) for match in matches if (root / match).is_dir()]
        if named and not matching_folders:
            raise Broken(f"There is no folder {pattern}. Install the project's dependencies, or correct `vendor`.")
        folders += matching_folders
    if not folders:
        raise Broken("There is no vendor folder. Install the project's dependencies, or name it with `vendor`.")
    return list(dict.fromkeys(folders))


def _own_files(request: CheckRequest, vendor_folders: Sequence[str]) -> list[str]:
    patterns = request.spec.settings.get("paths")
    everything = request.all_files()
    chosen = Patterns(patterns).select(everything) if patterns else filter(syntax_of, everything)
    foreign = tuple(f"{folder}/" for folder in vendor_folders)
    own = [path for path in chosen if not path.startswith(foreign)]
    if not own:
        what = f"matches {', '.join(patterns)}" if patterns else "is source code"
        raise NoEvidence(f"No file outside the vendor folders {what}, so nothing was compared. Correct `paths`.")
    return [path for path in own if not _MEANT_TO_BE_COPIED.search(path)]


def _files_below(root: str, folder: str) -> Iterator[str]:
    """Links are not followed: a workspace package's link leads back to the project's own files."""
    waiting = [folder]
    while waiting:
        current = waiting.pop()
        with os.scandir(os.path.join(root, current)) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield f"{current}/{entry.name}"
                elif entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                    waiting.append(f"{current}/{entry.name}")
