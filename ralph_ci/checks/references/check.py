"""Looking up a document's names among the repository's files and in its code."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from ralph_ci.checks.builtin import NoEvidence, in_time, read_source
from ralph_ci.checks.comments import suffix_of, syntax_of, without_comments
from ralph_ci.checks.references.classes import SUFFIXES
from ralph_ci.checks.references.members import Classes
from ralph_ci.checks.references.names import as_path, called_member, code_spans, symbol_words
from ralph_ci.core.check import CheckOutcome, CheckRequest
from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES
from ralph_ci.core.findings import Finding
from ralph_ci.core.patterns import Patterns, check_pattern
from ralph_ci.core.text import counted, decode_saved

_PROSE = frozenset("adoc markdown md mdc mdx rst txt".split())
_DATA = frozenset("cfg conf csv ini json lock neon po properties toml xlf xliff xml yaml yml".split())
# Bytes that no identifier holds become spaces. All beyond ASCII stay, for names in other scripts.
_WORDS_ONLY = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))


def run(request: CheckRequest, deadline: float) -> CheckOutcome:
    ignored = request.spec.settings.get("ignore", ())
    docs = _matching(request, "docs")
    repository = _Repository(request, docs, deadline)
    findings = []
    for doc in in_time(docs, deadline):
        document = decode_saved(read_source(f"{request.root}/{doc}"))
        if "\0" in document:  # a binary file
            continue
        for line, span in code_spans(document):
            if any(span == name or fnmatchcase(span, name) for name in ignored):
                continue
            if fault := next(repository.faults(span, posixpath.dirname(doc)), None):
                rule, message = fault
                findings.append(Finding(message, path=doc, line=line, rule=rule))
    if findings:
        return CheckOutcome(tuple(findings))
    return CheckOutcome(output=f"Every name in {counted(len(docs), 'document')} exists.")


def _matching(request: CheckRequest, setting: str) -> list[str]:
    patterns = request.spec.settings[setting]
    files = Patterns(patterns).select(request.all_files())
    if not files:
        raise NoEvidence(f"No file matches {', '.join(patterns)}, so nothing was checked. Correct `{setting}`.")
    return files


class _Repository:
    def __init__(self, request: CheckRequest, docs: Sequence[str], deadline: float) -> None:
        self._deadline = deadline
        self._root = request.root
        self._files = request.all_files()
        if "code" in request.spec.settings:
            code = _matching(request, "code")
        else:
            code = [path for path in self._files if suffix_of(path) not in _PROSE]
        # The documents themselves, and a baseline of their stale names, would vouch for every name.
        self._code = sorted(set(code) - {*docs, BASELINE_NAME, *CONFIG_NAMES})

    def faults(self, span: str, folder: str) -> Iterator[tuple[str, str]]:
        """Rule and message."""
        path, words = as_path(span) or ("", [])
        if not path or not self._has_path(path, folder):
            if path and self._is_meant_as_path(path, folder):
                yield "missing-path", f"`{span}` names a file or folder that does not exist"
            words = symbol_words(span)
        for word in words:
            if word.encode() not in self._words:
                lacking = "it" if word == span.removesuffix("()") else f"`{word}`"
                yield "missing-symbol", f"`{span}` is named here, but the code lacks {lacking}"
        call = called_member(span)
        if call and self._classes.lacks(*call):
            class_name, member = call
            yield "missing-symbol", f"`{span}` is named here, but `{class_name}` and its ancestors lack `{member}`"

    @cached_property
    def _classes(self) -> Classes:
        paths = in_time((path for path in self._code if suffix_of(path) in SUFFIXES), self._deadline)
        return Classes({path: read_source(f"{self._root}/{path}") for path in paths}, self._deadline)

    def _is_meant_as_path(self, path: str, folder: str) -> bool:
        """Whether `path` reads as a file or folder, and not as a route, a media type, a package or a host."""
        first, _, rest = path.removeprefix("./").removeprefix("/").partition("/")
        name = path.rpartition("/")[2]
        is_file = "." in name[1:] and bool(syntax_of(name) or suffix_of(name) in _PROSE | _DATA)
        if path.startswith("/"):
            return is_file and bool(rest) and first in self._endings
        if "/" not in path:
            return is_file and len(suffix_of(name)) > 1
        if re.fullmatch(r"[\w-]+(\.[\w-]+)+", first) and first not in self._endings:
            return False
        return is_file or not name or first == ".." or path.startswith("./") or self._is_folder(first, folder)

    def _is_folder(self, name: str, folder: str) -> bool:
        return any(os.path.isdir(self._root / start / name) for start in ("", folder))

    def _has_path(self, path: str, folder: str) -> bool:
        """From the root, from the document, or as the end of a longer path. Ignored files count, once they exist."""
        if posixpath.normpath(path).strip("/") in self._endings:
            return True
        if any(os.path.lexists(self._root / start / path.lstrip("/")) for start in ("", folder)):
            return True
        if not re.search("[*{]", path):
            return False
        try:
            pattern = check_pattern("**/" + re.sub(r"\{\w*\}", "*", path).removeprefix("./").lstrip("/"))
        except ValueError:
            return True  # too odd to be judged
        return bool(Patterns([pattern]).select(self._files))

    @cached_property
    def _endings(self) -> set[str]:
        """Every run of a path's parts; and a module's path without its suffix, but not its bare name."""
        modules = _runs_of_parts(path.rpartition(".")[0] for path in self._files if syntax_of(path))
        return _runs_of_parts(self._files) | {module for module in modules if "/" in module}

    @cached_property
    def _words(self) -> set[bytes]:
        """Every word of the code outside comments, and the folders' names, which are packages and namespaces."""
        words: set[bytes] = set()
        for path in in_time(self._code, self._deadline):
            code = without_comments(read_source(f"{self._root}/{path}"), syntax_of(path))
            if b"\0" not in code[:8_000]:
                words.update((os.fsencode(posixpath.dirname(path)) + b" " + code).translate(_WORDS_ONLY).split())
        return words


def _runs_of_parts(paths: Iterable[str]) -> set[str]:
    runs: set[str] = set()
    waiting = set(paths)
    while waiting:
        for path in waiting:
            while path and path not in runs:
                runs.add(path)
                path = path.partition("/")[2]
        waiting = {path.rpartition("/")[0] for path in waiting} - {""}
    return runs
