"""From a path as a tool prints it to a path from the repository's root."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from ralph_ci.checks.builtin import read_source
from ralph_ci.core.check import CheckRequest
from ralph_ci.core.findings import Finding, shortened
from ralph_ci.core.masking import mask
from ralph_ci.core.text import decode_saved, one_line

_FILE_NAME = re.compile(r"[^\s:\"'`<>|=]*\.[A-Za-z][\w+-]{0,11}")
# In tracebacks and error pages: `a.php:3`, `a.php(3)`, `a.php on line 3`, `a.cs:line 3`, `"a.py", line 3`.
_MENTION = re.compile(r"(?<![\w./@+-])([\w./@+-]{1,300}\.\w{1,12})(?::|:line |\(|\"?,? (?:on )?line )([0-9]{1,9})")
_MESSAGE_LIMIT = 1_000


class Places:
    def __init__(self, request: CheckRequest) -> None:
        self._request = request
        self._roots = list(dict.fromkeys([f"{request.root}/", f"{os.path.realpath(request.root)}/"]))
        self._found: dict[str, str | None] = {}

    def at(self, printed: str) -> str | None:
        """The file that `printed` names from the command's folder or from the root."""
        for start in (self._request.cwd, self._request.root):
            absolute = os.path.normpath(os.path.join(start, printed))
            if os.path.isfile(absolute) and (path := self._inside(absolute)):
                return path
        return None

    def find(self, printed: str) -> str | None:
        """Like `at`, or else the only file whose path ends so: the command may have changed its folder."""
        if not printed:
            return None
        if printed not in self._found:
            self._found[printed] = self.at(printed) or self._by_ending(os.path.normpath(printed))
        return self._found[printed]

    def text_of(self, path: str) -> str:
        return decode_saved(read_source(f"{self._request.root}/{path}"))

    def is_file_name(self, printed: str) -> bool:
        return bool(_FILE_NAME.fullmatch(printed) or self.find(printed))

    def finding(self, printed: str, line: int | None, message: str, rule: str = "") -> Finding:
        """A place outside the repository goes into the message."""
        return self._placed(printed, line, message, rule, _MESSAGE_LIMIT)

    def failed_test(
        self, printed: str, line: int | None, name: str, why: str, rule: str, within: Iterable[str] = ()
    ) -> Finding:
        """The reason may be cut, but never a name: two tests may differ only in its end."""
        test = self._placed(printed, line, name, rule, sys.maxsize)
        names = [one_line(self.without_root(each), sys.maxsize) for each in within if each]
        where = f" ({' > '.join(names)})" if names else ""
        reason = one_line(self.without_root(mask(why)), _MESSAGE_LIMIT) or "no reason was given"
        return test._replace(message=f"{test.message}{where} failed: {reason}", test=(*names, test.message))

    def _placed(self, printed: str, line: int | None, message: str, rule: str, limit: int) -> Finding:
        path = printed and (self.find(printed) or self._inside(os.path.normpath(self._request.cwd / printed)))
        if printed and not path:
            message = f"{printed}:{line}: {message}" if line else f"{printed}: {message}"
        text = shortened(one_line(self.without_root(mask(message)), sys.maxsize), limit)
        rule = one_line(rule)
        return Finding(text, path=path, line=line or None, rule=rule) if path else Finding(text, rule=rule)

    def mentioned(self, text: str) -> Iterator[tuple[str, int]]:
        """The project's own files and lines that `text` names, in order."""
        for printed, line in _MENTION.findall(self.without_root(text)):
            path = self.find(printed)
            if path and path in self._by_name.get(_as_printed(os.path.basename(path)), ()):
                yield path, int(line)

    def without_root(self, text: str) -> str:
        """`text` with paths made relative to the root, so that it is the same in every clone."""
        for root in self._roots:
            if root in text:
                text = re.sub(rf"(?<![\w./-])(?:file://)?{re.escape(root)}", "", text)
        return text

    def _inside(self, absolute: str) -> str | None:
        inside = self._below_root(absolute)
        if inside is None and "\0" not in absolute:
            folder, name = os.path.split(absolute)
            return self._below_root(os.path.join(os.path.realpath(folder), name))
        return inside

    def _below_root(self, absolute: str) -> str | None:
        return next((absolute.removeprefix(root) for root in self._roots if absolute.startswith(root)), None)

    def _by_ending(self, printed: str) -> str | None:
        namesakes = self._by_name.get(os.path.basename(printed), ())
        matches = [path for path in namesakes if f"/{_as_printed(path)}".endswith(f"/{printed}")]
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._request.all_files():
            index[_as_printed(path.rpartition("/")[2])].append(path)
        return index


def _as_printed(path: str) -> str:
    """A name that isn't UTF-8, as it comes out of captured output."""
    return path if path.isascii() else os.fsencode(path).decode(errors="replace")
