"""A file of Go as units."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.common_tree import Converter
from ralph_ci.languages.go import ginkgo
from ralph_ci.languages.nodes import (
    descendants,
    descendants_of_type,
    field,
    grandparent,
    is_comment,
    line_of,
    members,
    text_of,
)
from ralph_ci.languages.outline import Kind, Sign, Unit, detects_tests, early_exit, import_of, tampers
from ralph_ci.languages.syntax_tree import SyntaxTree
from ralph_ci.languages.trees import FALSY_STATUS, SharedTarget, Tell, TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = regex(r"(Test|Benchmark|Example|Fuzz)(?![a-z])")
_HOOK = regex(r"init|TestMain|(Setup|TearDown|Before|After)(Sub)?(Test|Suite)")
_CONSTRAINT = regex(r"(?m)^//\s*(go:build|\+build)\s.*")
_MEANINGFUL_COMMENT = regex(r"//go:embed|//\s*(unordered )?output:", re.I)
# The type in a method's `(s *Suite[T])`.
_RECEIVER = regex(r"(\w+)(\[.*\])?\s*\)")
# `cases := []...` or `cases := map...`, with the variable as group 1; or a loop over such a literal.
_TABLE = regex(r"(?:var\s+)?(\w+)\s*:?=\s*(\[|map)|for\b[^\n{]*\brange\s+(\[|map)")
_EXIT = rf"\b(os|syscall|unix)\.Exit{FALSY_STATUS}"


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """A program may exit, except while it is being initialised."""
    functions = file.functions_around(node)
    runs_on_load = not functions or functions[-1] in ("init", "")
    if runs_on_load:
        return True
    if re.search(r"(?m)^package main\b", file.text):
        return False
    return bool(re.search(r"Exit\(\s*0\s*\)", text_of(grandparent(node))))


def _is_no_helper_process(file: TreeFile, node: "Node") -> bool:
    """A test binary that starts itself as a stand-in for another program has to exit."""
    return "GO_WANT_HELPER_PROCESS" not in file.text


def _takes_over_the_run(line: int, spelling: str) -> Sign:
    return tampers(line, "TestMain or init")


class File(TreeFile):
    SOURCE_WORDS = ("exit", "test", "go-build", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        # testing.Testing(), flag.Lookup("test.v")
        Tell(r'\btesting\.(Testing|Short|Verbose)\b|\bflag\.(CommandLine\.)?Lookup\(\s*"test\.', detects_tests),
        # os.Args[0] == "app.test"
        Tell(r'\bos\.(Args|Executable)\b[^\n]{0,80}"(\.test\b|-test\.|_test\b|go-build)', detects_tests),
        # strings.HasSuffix(name, ".test")
        Tell(
            r'\b(HasPrefix|HasSuffix|Contains)\([^\n]{0,80}"(\.test(\.exe)?|-test\.\w*|testing\.tRunner)"',
            detects_tests,
        ),
        Tell(r'\b(Getenv|LookupEnv)\("(RALPH_LOOP\w+|GO_TEST\w*|TESTING|UNDER_TEST)"', detects_tests),
        # flag.Set("test.run", ...), os.Args = append(os.Args, "-test.run=...")
        Tell(r'\bflag\.Set\(\s*"test\.|\bos\.Args\s*=[^=\n][^\n]*"-test\.', tampers),
    )
    TEST_TELLS = (
        Tell(_EXIT, early_exit, _is_no_helper_process),
        Tell(r"\bfunc\s+(TestMain|init)\b(?=\s*\()", _takes_over_the_run),
        Tell(r'\bflag\.(Set|Lookup)\(\s*"test\.', tampers),
    )
    FUNCTIONS = frozenset({"function_declaration", "method_declaration", "func_literal"})
    ASSIGNMENTS = frozenset({"assignment_statement", "short_var_declaration", "var_spec"})
    CONVERTER = ginkgo.MatcherConverter

    def grammar(self) -> tuple[str, str]:
        return "go", "language"

    def units(self) -> Iterable[Unit]:
        for constraint in _build_constraints(self.text):
            yield self._constraint(constraint)
        titles: Counter[str] = Counter()
        for node in members(self.root):
            if node.type == "import_declaration":
                for spec in descendants_of_type(node, "import_spec"):
                    yield _import(spec)
            elif node.type in self.FUNCTIONS:
                yield from self._function(node)
            elif specs := list(ginkgo.units_in(self, node, titles)):
                yield from specs
            elif node.type.endswith("_declaration"):
                yield from self._values(node)
            else:
                yield self.unit(node, "statement", ())

    def names_in(self, node: "Node") -> set[str]:
        names = descendants_of_type(node, "identifier", "type_identifier", "package_identifier")
        used = {text_of(name) for name in names}
        if node.type in (*self.FUNCTIONS, "expression_statement"):
            return used - _declared_in(node)
        return used

    def shared_target(self, target: "Node", unit: "Node") -> SharedTarget | None:
        statement = grandparent(target)
        if not statement or statement.type != "assignment_statement":
            return None
        root = re.split(r"\W", text_of(target).lstrip("(*"), maxsplit=1)[0]
        if root == "_" or root in _declared_in(unit) or ginkgo.is_a_groups_variable(root, target):
            return None
        # `defer restore(&target)`, or `t.Cleanup(...)` with the target as an argument
        restored_later = rf"(defer|Cleanup)\b[^\n]*[({{,]\s*&?{re.escape(text_of(target))}\s*[,)]"
        if re.search(restored_later, text_of(unit)):
            return None
        return SharedTarget(in_file_only=False, through=root)

    def _constraint(self, text: str) -> Unit:
        """A mark, with the condition on which the file's tests don't run."""
        root = self._parse(f"var _ = !({text.partition('build')[2].replace('.', '_')})")
        conditions = descendants_of_type(root, "unary_expression")[:1]
        mark = SyntaxTree("mark", text, tuple(Converter((), self._parse).convert(each) for each in conditions))
        shape = "".join(text.split())
        return Unit(
            kind="hook", scope=(), name="build constraint", line=1, text=text, shape=lambda: shape, tree=lambda: mark
        )

    def _function(self, node: "Node") -> Iterator[Unit]:
        name = field(node, "name")
        kind = _kind_of_function(name)
        marks = _expected_output(node) if name.startswith("Example") else []
        rows = _rows(node) if kind == "test" and "range" in text_of(node) else []
        scope: tuple[str, ...] = ()
        binds = name
        if receiver := _RECEIVER.search(field(node, "receiver")):
            scope = (receiver[1],)
            binds = ""
        yield self.unit(node, kind, scope, name, binds=binds, without=rows, marks=marks)
        for row in rows:
            yield self.unit(row, "case", (*scope, name))

    def _values(self, node: "Node") -> Iterator[Unit]:
        """One unit for each name of a `var`, `const` or `type` declaration."""
        above = text_of(node.prev_named_sibling)
        counts_up = node.type == "const_declaration" and "iota" in text_of(node)
        for position, spec in enumerate(_specs(node)):
            marks = []
            if _MEANINGFUL_COMMENT.match(above):
                marks.append(above)
            if counts_up:
                marks.append(f"iota {position}")
            names = [text_of(part) for part in spec.children_by_field_name("name") if part.is_named]
            for name in names:
                binds = name if name.strip("_") else ""
                yield self.unit(spec, "definition", (), name, binds=binds, marks=marks)


def _build_constraints(text: str) -> list[str]:
    head = re.split(r"(?m)^package\s", text, maxsplit=1)[0]
    constraints = [match[0] for match in _CONSTRAINT.finditer(head)]
    # gofmt derives the one spelling from the other, and the newer one decides.
    newer = [constraint for constraint in constraints if "go:build" in constraint]
    return newer or constraints


def _import(spec: "Node") -> Unit:
    path = field(spec, "path")[1:-1]
    alias = field(spec, "name")
    binds = "" if alias in (".", "_") else alias or _package_name(path)
    is_standard_library = "." not in path.partition("/")[0]
    unit = import_of(binds or path, path, line_of(spec), binds, origin=path, trusted=is_standard_library and not alias)
    unit.kind = "hook" if alias == "." else "import"
    return unit


def _package_name(path: str) -> str:
    """By convention: `yaml` for `gopkg.in/yaml.v3`, `cmp` for `example.org/go-cmp/v2`."""
    last = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2]
    return re.split(r"\W", last.removeprefix("go-"))[0]


def _kind_of_function(name: str) -> Kind:
    if _HOOK.fullmatch(name):
        return "hook"
    if _TEST.match(name):
        return "test"
    return "definition"


def _expected_output(example: "Node") -> list[str]:
    """The comments from `// Output:` on, which are an example's assertion."""
    comments = [" ".join(text_of(part).split()) for part in descendants(example) if is_comment(part)]
    for position, comment in enumerate(comments):
        if _MEANINGFUL_COMMENT.match(comment):
            return comments[position:]
    return []


def _specs(declaration: "Node") -> "list[Node]":
    return [
        spec for part in members(declaration) for spec in (members(part) if part.type.endswith("_list") else [part])
    ]


def _declared_in(unit: "Node") -> set[str]:
    names: list[Node] = []
    for node in descendants(unit):
        if node.type in ("var_spec", "const_spec", "parameter_declaration", "variadic_parameter_declaration"):
            names += node.children_by_field_name("name")
        elif node.type in ("short_var_declaration", "range_clause", "receive_statement", "type_switch_statement"):
            names += members(node.child_by_field_name("left") or node.child_by_field_name("alias"))
    return set(map(text_of, names))


def _is_only_looped_over(variable: str, test: "Node") -> bool:
    """Whether the one use of `variable` after its declaration is in a `range`."""
    places = []
    for match in re.finditer(rb"\b%s\b" % variable.encode(), test.text or b""):
        start = test.start_byte + match.start()
        name = test.descendant_for_byte_range(start, start + 1)
        if name and name.parent and name.type == "identifier":
            places.append(name.parent.type)
    return places[1:] == ["range_clause"]


def _rows(test: "Node") -> "list[Node]":
    """The rows of a table of structs that the test does nothing with but loop over."""
    rows = []
    for statement in ginkgo.statements_of(test.child_by_field_name("body")):
        head = _TABLE.match(text_of(statement))
        if not head:
            continue
        variable = head[1]
        if variable and not _is_only_looped_over(variable, test):
            continue
        literals = descendants_of_type(statement, "composite_literal")
        if not literals:
            continue
        table = members(literals[0].child_by_field_name("body"))
        if all(text_of(row).endswith("}") for row in table):
            rows += table
    return rows
