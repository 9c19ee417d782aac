"""Whether a class of the project lacks a member. In doubt, it has it."""

import re
from collections.abc import Mapping
from functools import cached_property

from ralph_ci.checks.builtin import in_time
from ralph_ci.checks.comments import suffix_of
from ralph_ci.checks.references.classes import Declaration, declarations
from ralph_ci.core.text import decode_saved

_LARGEST_PARSED = 2 * 1024 * 1024
_DECLARING_LINE = re.compile(
    rb"\b(?:class|interface|trait|enum|record|struct|type|impl|namespace|func(?= \())\b[^\n{;]*"
)
_JAVASCRIPT = "toString valueOf hasOwnProperty constructor bind call apply"
# What every class, or every enum, has from its language.
_BUILT_IN = {
    "py": "mro",
    "php": "cases from tryFrom",
    "java": "toString equals hashCode getClass clone wait notify notifyAll values valueOf name ordinal compareTo",
    "rs": "clone default fmt hash eq ne cmp partial_cmp from into try_from try_into to_owned to_string borrow",
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), _JAVASCRIPT),
}


class Classes:
    def __init__(self, sources: Mapping[str, bytes], deadline: float) -> None:
        """`sources` are by path, in the languages of `classes.SUFFIXES`."""
        self._sources = sources
        self._deadline = deadline
        self._parsed: dict[str, list[Declaration]] = {}

    def lacks(self, class_name: str, member: str) -> bool:
        """True only if the class and all its ancestors are in the code, and none has `member` or a catch-all."""
        if member.startswith("__") or self._may_have(class_name, "", member, ()):
            return False
        naming_it = (path for path, source in self._sources.items() if class_name.encode() in source)
        return not any(self._gets_it_elsewhere(class_name, member, path) for path in naming_it)

    def _gets_it_elsewhere(self, class_name: str, member: str, path: str) -> bool:
        """Whether the file adds the member from outside the class, or calls it on a package's class of that name."""
        source = self._sources[path]
        name = rf"{re.escape(class_name)}(\.prototype\.|\.|::){re.escape(member)}"
        if re.search(rf"{name}\s*=[^=]".encode(), source):
            return True
        if not re.search(rf"{name}\(".encode(), source):
            return False
        module, _ = self._origin(class_name, path)
        return not any(self._is_in(module, own_path) for own_path, _ in self._declarations_of(class_name))

    def _may_have(self, name: str, module: str, member: str, descendants: tuple[str, ...]) -> bool:
        declared = [(path, each) for path, each in self._declarations_of(name) if self._is_in(module, path)]
        if name in descendants or all(declaration.is_part for _, declaration in declared):
            return True
        for path, declaration in declared:
            if _has(declaration, member, suffix_of(path)):
                return True
            for parent in declaration.parents:
                parent_module, parent_name = self._origin(parent, path)
                if self._may_have(parent_name, parent_module, member, (*descendants, name)):
                    return True
        return False

    def _declarations_of(self, name: str) -> list[tuple[str, Declaration]]:
        declared = []
        for path in in_time(self._declaring_files.get(name.encode(), ()), self._deadline):
            if path not in self._parsed:
                self._parsed[path] = declarations(suffix_of(path), decode_saved(self._sources[path]))
            declared += [(path, each) for each in self._parsed[path] if each.name == name]
        return declared

    @cached_property
    def _declaring_files(self) -> dict[bytes, list[str]]:
        """For each word of a line that may declare a class, the files with such a line. Only those are parsed."""
        files: dict[bytes, list[str]] = {}
        for path, source in in_time(self._sources.items(), self._deadline):
            if len(source) <= _LARGEST_PARSED:
                for word in set(re.findall(rb"\w+", b" ".join(_DECLARING_LINE.findall(source)))):
                    files.setdefault(word, []).append(path)
        return files

    def _origin(self, parent: str, path: str) -> tuple[str, str]:
        """The last part of the module that the file takes a parent from, and the parent's own name."""
        *modules, name = re.split(r"\.|\\|::", parent)
        if modules:
            return modules[-1], name
        word = re.escape(name)
        imports = (
            rf"\bfrom [\w.]*?(\w+) import (?:\([^)]*?|[^\n]*?)\b{word}\b"  # Python
            rf"|\b(?:use|import) [\w.:\\]*?(\w+)(?:\.|\\|::)(?:\{{[^}}]*?)?\b{word}\b"  # PHP, Java, Rust
            rf"""|\b{word}\b[^;'"=]{{0,500}}?(?:\bfrom |= require\()['"](?![.~]|@/)([^'"]+)"""  # a JavaScript package
        )
        if imported := re.search(imports, decode_saved(self._sources[path])):
            return next(filter(None, imported.groups())), name
        return "", name

    def _is_in(self, module: str, path: str) -> bool:
        """Tells the project's `Model` from a framework's."""
        if module in ("", "crate", "super", "self") or module.lower() in re.split(r"[/.]", path.lower()):
            return True
        heading = rf"\b(namespace|package) ([\w.\\]*[.\\])?{re.escape(module)}\b"
        return bool(re.search(heading.encode(), self._sources[path]))


def _has(declaration: Declaration, member: str, suffix: str) -> bool:
    if member in _BUILT_IN.get(suffix, "").split():
        return True
    if suffix == "php":  # its methods are called in any letter case
        return member.lower() in map(str.lower, declaration.members)
    return member in declaration.members
