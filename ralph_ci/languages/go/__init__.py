"""Go's `testing`, testify and Ginkgo."""

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.languages.language import Directives, Language, Operands, Sections
from ralph_ci.languages.outline import Code
from ralph_ci.languages.syntax_tree import SyntaxTree, dotted

GINKGO_GROUP = "Describe|Context|When"
GINKGO_TEST = "It|Specify|DescribeTable"
_GINKGO_NODE = regex(f"{GINKGO_GROUP}|{GINKGO_TEST}|Entry")
# A module replaced by a local folder, or folders that the go command ignores.
_GO_DIRECTIVE = regex(r"(?m)^\s*(?:replace\s+)?(\S+)[^\n=]*=>\s*(\.\S*)|^(ignore)\s+(\([^)]*\)|.*)")


def _module_sections(text: str) -> Sections:
    directives = _GO_DIRECTIVE.findall(text)
    return {"replace": sorted(directives)} if directives else {}


class Go(Language):
    name = "go"

    test_names = regex(r"[^/]*_test\.go")
    name_markers = regex(
        r"""_(aix|android|darwin|dragonfly|\w+bsd|hurd|illumos|ios|js|linux|nacl|plan9|solaris|wasip1|windows|zos
        |386|amd64|arm\w*|loong64|mips\w*|ppc\w*|riscv\w*|s390x?|sparc\w*|wasm)_test\.go""",
        re.VERBOSE,
    )
    module_file = "go.mod"
    can_import_samples = False
    names_reach = "folder"
    package_declaration = regex(rb"(?m)^package\s+(\w+)")

    assertion_libraries = frozenset({"require"})
    matchers: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("indelta", "inepsilon"), "close"),
        **dict.fromkeys(("equivalent", "deepequals"), "equal"),
        **dict.fromkeys(("containsubstring", "containelement", "matchregexp", "prefix", "suffix"), "contains"),
        **dict.fromkeys(("or", "satisfyany"), "either"),
        **dict.fromkeys(("panics", "error", "erroras", "errorcontains", "equalerror", "matcherror"), "raises"),
    }
    failures = regex(r"(t|b|tb|f)\.(Error|Fatal|Fail)\w*|(?!log\.)\w+\.(Fatalf?|FailNow)|panic|Fail")
    skips = regex(
        rf"((t\w?|b|ctx|context|\w+\.T\(\))\.)?Skip(f|Now|Test)?|\w+\.Skip(f|Now)|[PX]({GINKGO_GROUP}|{GINKGO_TEST}|Entry)"
    )
    focuses = regex(rf"F({GINKGO_GROUP}|{GINKGO_TEST}|Entry)")
    skipping_marks = regex(r"//\s*(\+|go:)build\b")
    runner_hooks = ("build constraint",)
    prints = regex(r"print(ln)?|t\.(Logf?|Helper|Parallel)|By")
    subtests = regex(r"t\.Run")
    wildcards = regex(r"Any(thing\w*)?")  # `any` is a type.

    settings_files = ".golangci.{yml,yaml,toml,json} staticcheck.conf go.work"
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {r"go\.mod": _module_sections}
    runner_commands = r"gotestsum | ginkgo | (go|GO\))\s+(-\S+\s+)*test"
    directives = Directives(r"nolint | lint:(?:file-)?ignore | revive:disable[\w-]*", words="nolint ignore disable")

    def read(self, path: str, content: bytes) -> Code:
        from ralph_ci.languages.go.file import File

        return File(path, content)

    def is_never_built(self, path: str) -> bool:
        return posixpath.basename(path).startswith(("_", "."))

    def is_skip(self, tree: SyntaxTree) -> bool:
        is_decorated = tree.kind == "call" and SyntaxTree("name", "Pending") in tree.children[2:]
        return (is_decorated and _GINKGO_NODE.fullmatch(dotted(tree.children[0])) is not None) or super().is_skip(tree)

    def files_loaded_by(self, line: str) -> list[str]:
        return [pattern.partition("/*")[0] for pattern in re.findall(r"//go:embed\s+(\S+)", line)]

    def assertion_arguments(self, name: str, arguments: Operands) -> Operands:
        given = arguments[1:] if arguments[:1] == (SyntaxTree("name", "t"),) else arguments
        return given[:1] if name == "Error" else given


LANGUAGE = Go()
