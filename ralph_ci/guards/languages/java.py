"""JUnit 4 and 5."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ralph_ci.guards.languages.nodes import ancestors, descendants, field, line_of, members, text_of
from ralph_ci.guards.languages.trees import FALSY_STATUS, Tell, TreeFile
from ralph_ci.guards.outline import Kind, Unit, detects_tests, early_exit, patches, skips_others

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"@[\w.]*(Test|TestFactory|TestTemplate|Theory)\b")
_HOOK = re.compile(r"@[\w.]*(Before\w*|After\w*|Rule|RegisterExtension|Override|Mock(ito)?Bean|SpyBean)\b")
_HOOK_NAME = re.compile(r"setUp|tearDown|runTest|runBare|run|suite")
_LIBRARIES = re.compile(r"(java|org\.junit|org\.assertj|org\.hamcrest|org\.mockito)\.")
_TYPES = {"class_declaration", "interface_declaration", "record_declaration"}
_EXIT = rf"\b(System\s*\.\s*exit|getRuntime\(\)\s*\.\s*(exit|halt)){FALSY_STATUS}"


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    functions = file.functions_around(node)
    call = next((outer for outer in ancestors(node) if re.search(r"(exit|halt)\s*\(", text_of(outer))), None)
    return "main" not in functions and (not functions or bool(re.search(r"\(\s*0\s*\)$", text_of(call))))


def _left_open(file: TreeFile, node: "Node") -> bool:
    return not any(outer.type == "resource" for outer in ancestors(node)) and ".close()" not in file.text


class File(TreeFile):
    SOURCE_WORDS = ("exit", "halt", "test", "junit", "surefire", "assum", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        Tell(
            r'\b(forName|loadClass|contains|startsWith|getProperty)\(\s*"[\w.]*(junit|surefire|testng|gradle\.test)',
            detects_tests,
        ),
        Tell(r'\bgetClassName\(\)\s*\.\s*\w+\(\s*"\w*Tests?"|\bgetenv\(\s*"RALPH_LOOP', detects_tests),
        Tell(r"\b(TestAbortedException|AssumptionViolatedException|Assumptions?\s*\.|Assume\s*\.)", skips_others),
    )
    TEST_TELLS = (
        Tell(_EXIT, early_exit),
        Tell(r"\b(mockStatic|mockConstruction)\b", patches, _left_open),
        Tell(
            r"\.set\(\s*null\s*,",
            lambda line, _: patches(line, "a static field"),
            lambda file, _: "finally" not in file.text,
        ),
    )
    FUNCTIONS = frozenset({"method_declaration", "constructor_declaration", "lambda_expression"})
    ASSIGNMENTS = frozenset({"assignment_expression", "variable_declarator"})

    def grammar(self) -> tuple[str, str]:
        return "java", "language"

    def units(self, is_test: bool) -> Iterable[Unit]:
        if not is_test:
            return ()
        return self._of_body(self.root, ())

    def names_in(self, node: "Node") -> set[str]:
        names = (part for part in descendants(node) if part.type in ("identifier", "type_identifier"))
        local = {
            field(part, "name")
            for part in descendants(node)
            if part.type in ("variable_declarator", "formal_parameter")
        }
        return {text_of(name) for name in names if not _is_member_of_another(name)} - local

    def shared_target(self, target: "Node", unit: "Node") -> tuple[bool, str] | None:
        root = re.split(r"\W", text_of(target), maxsplit=1)[0]
        if target.parent is None or target.parent.type == "variable_declarator":
            return None
        if target.type == "field_access" and root[:1].isupper():
            return False, root
        is_static = re.search(rf"\bstatic\b[^=;(){{}}]*\b{root}\s*[=;]", self.text)
        if is_static and root in self.names_in(unit):
            return (True, root)
        return None

    def _of_body(self, body: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        for node in members(body):
            name = field(node, "name")
            modifiers = "".join(text_of(part) for part in node.children if part.type == "modifiers")
            if node.type == "import_declaration":
                yield _import(node)
            elif node.type in _TYPES and (inner := node.child_by_field_name("body")):
                header = [part for part in node.named_children if part != inner]
                group = self.unit(node, "group", scope, name, binds=name, without=[inner])
                yield group._replace(uses=lambda header=header: set().union(*map(self.names_in, header)))  # type: ignore[misc]
                yield from self._of_body(inner, (*scope, name))
            elif node.type == "field_declaration":
                for name in (field(part, "name") for part in node.children_by_field_name("declarator")):
                    yield self.unit(node, "hook" if _HOOK.search(modifiers) else "definition", scope, name, binds=name)
            elif name:
                if "Source" in modifiers:
                    rows = _rows(node)
                else:
                    rows = []
                yield self.unit(node, _kind(node, name, modifiers), scope, name, binds=name, without=rows)
                yield from (self.unit(row, "case", (*scope, name)) for row in rows)
            else:
                yield self.unit(node, "statement", scope)


def _kind(node: "Node", name: str, modifiers: str) -> Kind:
    if _HOOK.search(modifiers) or _HOOK_NAME.fullmatch(name) or node.type == "constructor_declaration":
        return "hook"
    if _TEST.search(modifiers) or name.startswith("test"):
        return "test"
    return "definition"


def _import(node: "Node") -> Unit:
    path = re.sub(r"^import\s+(static\s)?|[\s;]", "", text_of(node))
    origin, _, name = path.rpartition(".")
    unit = Unit("import", (), name, line_of(node), path, lambda: path, name, origin=origin)
    # A wildcard can't shadow anything, so one that is new is harmless.
    if name == "*":
        return unit._replace(name=path, binds="")
    return unit._replace(trusted=bool(_LIBRARIES.match(path)) and "Math" not in path)


def _rows(method: "Node") -> "list[Node]":
    """The cases of `@CsvSource` and `@ValueSource`."""
    marks = (mark for part in method.children if part.type == "modifiers" for mark in part.named_children)
    sources = (mark for mark in marks if field(mark, "name").endswith(("CsvSource", "ValueSource")))
    tables = (part for mark in sources for part in descendants(mark) if part.type == "element_value_array_initializer")
    return members(next(tables, None))


def _is_member_of_another(name: "Node") -> bool:
    holder = name.parent
    owner = holder and holder.child_by_field_name("object")
    return bool(owner and owner != name and owner.type != "this")
