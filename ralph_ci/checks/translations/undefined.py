"""`used_in`: keys that templates and code use, and the source lacks."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from ralph_ci.checks.builtin import NoEvidence, in_time, read_source
from ralph_ci.checks.translations.formats import is_locale_file
from ralph_ci.checks.translations.locales import is_known_locale
from ralph_ci.checks.translations.messages import Message
from ralph_ci.checks.translations.uses import Use, uses_in
from ralph_ci.core.check import CheckRequest
from ralph_ci.core.findings import Finding
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import one_line

_PLURAL_FORM = re.compile(r"(_ordinal)?_(zero|one|two|few|many|other|plural|[0-9]+)$")
_NAMESPACE = re.compile(r"([\w/-]+)::?(\S+)")


def undefined_keys(
    request: CheckRequest, sources: Mapping[str, Sequence[Message]], deadline: float
) -> Iterator[Finding]:
    """One finding for each key in each file. `sources` are by path. Raises NoEvidence."""
    patterns = request.spec.settings["used_in"]
    files = Patterns(patterns).select(request.all_files())
    if not files:
        raise NoEvidence(f"No file matches {', '.join(patterns)}, so no key was looked up. Correct `used_in`")
    keys = _Keys(sources)
    for path in in_time(files, deadline):
        if is_locale_file(path) and not path.endswith(".php"):
            continue
        reported = set()
        for use in uses_in(path, read_source(f"{request.root}/{path}")):
            if use.key not in reported and keys.lack(use):
                reported.add(use.key)
                message = f"`{one_line(use.key)}` is used here, but the source lacks it"
                yield Finding(message, path=path, line=use.line, rule="undefined")


class _Keys:
    """Each name by which a message of the source, or a section of messages, can be asked for."""

    def __init__(self, sources: Mapping[str, Sequence[Message]]) -> None:
        self._by_domain: dict[str, set[str]] = {}
        self._all: set[str] = set()
        # Laravel shows a sentence as it is where no JSON file has it.
        self._sentences_need_no_entry = all(path.endswith(".php") for path in sources)
        for path, messages in sources.items():
            names = {_comparable(name) for message in messages for name in _names(message)}
            domain = re.split(r"[.+]", posixpath.basename(path))[0]
            if path.endswith(".php"):  # Laravel's keys start with their file
                names |= {domain, *(f"{domain}.{name}" for name in names)}
            if is_known_locale(domain):  # one file for each locale may hold the namespaces as sections
                for name in names:
                    section, _, rest = name.partition(".")
                    if rest:
                        self._by_domain.setdefault(section, set()).add(rest)
            self._by_domain.setdefault(domain, set()).update(names)
            self._all |= names

    def lack(self, use: Use) -> bool:
        key = _comparable(use.key)
        if key in self._all and use.domain not in self._by_domain:
            return False
        if " " in key and self._sentences_need_no_entry:
            return False
        domain = use.domain
        if namespaced := _NAMESPACE.fullmatch(key):
            domain, key = namespaced.groups()
        if domain and domain not in self._by_domain:  # a catalogue that `source` leaves out, such as a package's
            return False
        names = self._by_domain.get(domain, self._all)
        if use.may_have_prefix:
            return not any(name == key or name.endswith(f".{key}") for name in names)
        return key not in names and key.rpartition("/")[2] not in names


def _names(message: Message) -> Iterator[str]:
    yield message.name
    yield from message.aliases
    if message.original is not None:
        yield from message.original.values()
        return
    parts = message.name.split(".")
    # Below Rails' root key too.
    starts = (0, 1) if len(message.key) > 1 and is_known_locale(parts[0]) else (0,)
    for start in starts:
        if " " not in message.name:
            yield from (".".join(parts[start:end]) for end in range(start + 1, len(parts)))
        name = ".".join(parts[start:])
        yield name
        yield _PLURAL_FORM.sub("", name)


def _comparable(name: str) -> str:
    """Extractors trim a template's block, and double its percent signs."""
    return " ".join(name.replace("%%", "%").split())
