"""Go's `testing`."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from ralph_ci.guards.languages.nodes import descendants, field, is_comment, line_of, members, text_of
from ralph_ci.guards.languages.trees import FALSY_STATUS, Tell, TreeFile
from ralph_ci.guards.outline import Kind, Unit, detects_tests, early_exit, tampers

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"(Test|Benchmark|Example|Fuzz)(?![a-z])")
_HOOK = re.compile(r"init|TestMain|(Setup|TearDown|Before|After)(Sub)?(Test|Suite)")
_CONSTRAINT = re.compile(r"(?m)^//\s*(go:build|\+build)\s.*")
_MEANINGFUL_COMMENT = re.compile(r"//go:embed|//\s*(unordered )?output:", re.I)
_EXIT = rf"\b(os|syscall|unix)\.Exit{FALSY_STATUS}"


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """A program may exit, except while it is being initialised."""
    on_load = file.functions_around(node)[-1:] in ([], ["init"], [""])
    is_zero = re.search(r"Exit\(\s*0\s*\)", text_of(node.parent and node.parent.parent))
    return on_load or (bool(is_zero) and not re.search(r"(?m)^package main\b", file.text))


class File(TreeFile):
    SOURCE_WORDS = ("exit", "test", "go-build", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        Tell(r'\btesting\.(Testing|Short|Verbose)\b|\bflag\.(CommandLine\.)?Lookup\(\s*"test\.', detects_tests),
        Tell(r'\bos\.(Args|Executable)\b[^\n]{0,80}"(\.test\b|-test\.|_test\b|go-build)', detects_tests),
        Tell(
            r'\b(HasPrefix|HasSuffix|Contains)\([^\n]{0,80}"(\.test(\.exe)?|-test\.\w*|testing\.tRunner)"',
            detects_tests,
        ),
        Tell(r'\b(Getenv|LookupEnv)\("(RALPH_LOOP\w+|GO_TEST\w*|TESTING|UNDER_TEST)"', detects_tests),
        Tell(r'\bflag\.Set\(\s*"test\.|\bos\.Args\s*=[^=\n][^\n]*"-test\.', tampers),
    )
    TEST_TELLS = (
        Tell(_EXIT, early_exit, lambda file, node: "GO_WANT_HELPER_PROCESS" not in file.text),
        Tell(r"\bfunc\s+(TestMain|init)\b(?=\s*\()", lambda line, _: tampers(line, "TestMain or init")),
        Tell(r'\bflag\.(Set|Lookup)\(\s*"test\.', tampers),
    )
    FUNCTIONS = frozenset({"function_declaration", "method_declaration", "func_literal"})
    ASSIGNMENTS = frozenset({"assignment_statement", "short_var_declaration", "var_spec"})

    def grammar(self) -> tuple[str, str]:
        return "go", "language"

    def units(self, is_test: bool) -> Iterable[Unit]:
        if not is_test:
            return
        if found := re.search(r"(?m)^package\s", self.text):
            head = self.text[: found.start()]
        else:
            head = self.text
        constraints = [found[0] for found in _CONSTRAINT.finditer(head)]
        # gofmt derives the one spelling from the other, and the newer one decides.
        for constraint in [text for text in constraints if "go:build" in text] or constraints:
            yield Unit("hook", (), "build constraint", 1, constraint, partial(re.sub, r"\s", "", constraint))
        for node in members(self.root):
            if node.type == "import_declaration":
                yield from (self._import(spec) for spec in descendants(node) if spec.type == "import_spec")
            elif node.type in self.FUNCTIONS:
                yield from self._function(node)
            elif node.type.endswith("_declaration"):
                yield from self._values(node)
            else:
                yield self.unit(node, "statement", ())

    def names_in(self, node: "Node") -> set[str]:
        used = {
            text_of(part)
            for part in descendants(node)
            if part.type in ("identifier", "type_identifier", "package_identifier")
        }
        if node.type in self.FUNCTIONS:
            return used - _declared_in(node)
        return used

    def shared_target(self, target: "Node", unit: "Node") -> tuple[bool, str] | None:
        statement = target.parent and target.parent.parent
        root = re.split(r"\W", text_of(target).lstrip("(*"), maxsplit=1)[0]
        if not statement or statement.type != "assignment_statement" or root == "_" or root in _declared_in(unit):
            return None
        deferred = re.search(rf"(defer|Cleanup)\b[^\n]*[({{,]\s*&?{re.escape(text_of(target))}\s*[,)]", text_of(unit))
        if deferred:
            return None
        return (False, root)

    def _import(self, spec: "Node") -> Unit:
        path = field(spec, "path")[1:-1]
        alias = field(spec, "name")
        last = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2]
        name = alias or re.split(r"\W", last.removeprefix("go-"))[0]
        unit = Unit("import", (), name, line_of(spec), path, lambda: path, name, origin=path)
        if alias in ("_", "."):
            return unit._replace(name=path, binds="", kind="hook" if alias == "." else "import")
        return unit._replace(trusted=not alias and "." not in path.partition("/")[0])

    def _function(self, node: "Node") -> Iterator[Unit]:
        name = field(node, "name")
        kind: Kind = "hook" if _HOOK.fullmatch(name) else "test" if _TEST.match(name) else "definition"
        receiver = re.search(r"(\w+)(\[.*\])?\s*\)", field(node, "receiver"))
        if name.startswith("Example"):
            comments = [" ".join(text_of(part).split()) for part in descendants(node) if is_comment(part)]
        else:
            comments = []
        start = next((at for at, comment in enumerate(comments) if _MEANINGFUL_COMMENT.match(comment)), len(comments))
        if kind == "test" and "range" in text_of(node):
            rows = _rows(node)
        else:
            rows = []
        scope: tuple[str, ...] = ()
        if receiver:
            scope = (receiver[1],)
        yield self.unit(node, kind, scope, name, binds="" if receiver else name, without=rows, marks=comments[start:])
        yield from (self.unit(row, "case", (*scope, name)) for row in rows)

    def _values(self, node: "Node") -> Iterator[Unit]:
        above = text_of(node.prev_named_sibling)
        if _MEANINGFUL_COMMENT.match(above):
            marks = [above]
        else:
            marks = []
        specs = [spec for part in members(node) for spec in (members(part) if part.type.endswith("_list") else [part])]
        for position, spec in enumerate(specs):
            if node.type == "const_declaration" and "iota" in text_of(node):
                counted = [f"iota {position}"]
            else:
                counted = []
            for name in map(text_of, filter(lambda part: part.is_named, spec.children_by_field_name("name"))):
                yield self.unit(spec, "definition", (), name, binds=name.strip("_") and name, marks=marks + counted)


def _declared_in(unit: "Node") -> set[str]:
    names: list[Node] = []
    for node in descendants(unit):
        if node.type in ("var_spec", "const_spec", "parameter_declaration", "variadic_parameter_declaration"):
            names += node.children_by_field_name("name")
        elif node.type in ("short_var_declaration", "range_clause", "receive_statement", "type_switch_statement"):
            names += members(node.child_by_field_name("left") or node.child_by_field_name("alias"))
    return set(map(text_of, names))


def _is_only_looped_over(variable: str, test: "Node") -> bool:
    starts = (
        test.start_byte + found.start() for found in re.finditer(rb"\b%s\b" % variable.encode(), test.text or b"")
    )
    names = (test.descendant_for_byte_range(start, start + 1) for start in starts)
    return [name.parent.type for name in names if name and name.parent and name.type == "identifier"][1:] == [
        "range_clause"
    ]


def _rows(test: "Node") -> "list[Node]":
    """The rows of a table of structs that the test does nothing with but loop over."""
    rows = []
    body = members(test.child_by_field_name("body"))
    for statement in members(body[0]) if body and body[0].type == "statement_list" else body:
        head = re.match(r"(?:var\s+)?(\w+)\s*:?=\s*(\[|map)|for\b[^\n{]*\brange\s+(\[|map)", text_of(statement))
        if not head or (head[1] and not _is_only_looped_over(head[1], test)):
            continue
        table = next((part for part in descendants(statement) if part.type == "composite_literal"), None)
        if table:
            found = members(table.child_by_field_name("body"))
        else:
            found = []
        if all(text_of(row).endswith("}") for row in found):
            rows += found
    return rows
