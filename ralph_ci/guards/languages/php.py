"""PHPUnit and Pest. Names of classes and functions are in lower case here, since PHP ignores their case."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from ralph_ci.guards.languages.nodes import (
    ancestors,
    descendants,
    field,
    is_comment,
    line_of,
    members,
    string_value,
    text_of,
)
from ralph_ci.guards.languages.trees import Tell, TreeFile
from ralph_ci.guards.outline import Kind, Unit, detects_tests, early_exit, patches, skips_others, tampers

if TYPE_CHECKING:
    from tree_sitter import Node

_ANNOTATION = re.compile(
    r"@(test|testWith|dataProvider|depends|requires|group|ticket|expectedException\w*|doesNotPerformAssertions|before\w*"
    r"|after\w*|(pre|post)Condition|run\w+Process(es)?|small|medium|large)\b[^\n*]*(?:\n\s*\*\s+\[.*)*"
)
_HOOK = re.compile(
    r"setup\w*|teardown\w*|__\w+|run(test|bare)?|onnotsuccessfultest|assert(pre|post)conditions|invoketestmethod|transformexception"
)
_HOOK_MARK = re.compile(r"(@|#\[[\w\\]*)(before|after|precondition|postcondition)", re.I)
_TEST_MARK = re.compile(r"@test\b|#\[[\w\\]*Test\b")
_TYPES = {"class_declaration", "trait_declaration", "interface_declaration", "enum_declaration"}
_IGNORED = {"php_tag", "php_end_tag", "empty_statement", "declare_statement"}
_EXIT = r"(?i)(?<![\w$>:])(?<!function )(exit|die)\b(?!\s*\(\s*[1-9]\d*\s*\))"
_Q = "['\"]"


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """Scripts may exit, as may code that has just sent a header, and a new file that refuses to be called directly."""
    statement = next((outer for outer in ancestors(node) if outer.type.endswith("statement")), node)
    if re.search(r"\b(header|\w*redirect\w*)\(", text_of(statement.prev_named_sibling), re.I):
        return False
    if file.function_around(node):
        return not re.match(r"(exit|die)\s*\(\s*(\$|\w+::)", text_of(statement))
    is_script = file.text.startswith("#!") or re.search(r"(^|/)(bin|scripts?|public)/", file.path)
    return not (is_script or (file.is_new and "defined(" in file.text.replace(" ", "")))


class File(TreeFile):
    SOURCE_WORDS = ("exit", "die", "test", "pest", "phpunit", "skipped", "ralph_loop", "argv", "debug_backtrace")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        Tell(
            rf"(?i)\b(defined|class_exists|interface_exists|getenv|env)\(\s*{_Q}?[\\_]*(phpunit|pest\b|paratest|RALPH_LOOP)",
            detects_tests,
        ),
        Tell(
            rf"\bclass_exists\(\s*TestCase::|\brunningUnitTests\b|\bPHPUNIT_\w+|\benvironment\(\s*{_Q}testing",
            detects_tests,
        ),
        Tell(
            rf"(?i)(\$argv|\$_SERVER|\$_ENV|\$GLOBALS|\bdebug_backtrace)\b[^;]{{0,120}}{_Q}[^\s'\"]*(phpunit|\bpest\b)",
            detects_tests,
        ),
        Tell(rf"(\bgetenv|\benv|\$_ENV|\$_SERVER)[(\[]{_Q}APP_ENV{_Q}[)\]]\s*[!=]==?\s*{_Q}test", detects_tests),
        Tell(
            r"\b(markTestSkipped|markTestIncomplete|Skipped(WithMessageException|TestError)|IncompleteTestError)\b",
            skips_others,
        ),
    )
    TEST_TELLS = (
        Tell(_EXIT, early_exit),
        Tell(r"->\s*only\(\s*\)", skips_others),
        Tell(
            r"(?<![\w>:])(uses|pest)\([^;]*->\s*in\(|\bregisterComparator\b(?<!>registerComparator)|\bexpect\(\)->(intercept|pipe)",
            tampers,
        ),
        Tell(r"\b(class_alias|uopz_\w+|runkit\w+|spl_autoload_register|eval)(?=\s*\()", patches),
        Tell(rf"\bmock\(\s*{_Q}(alias|overload):", patches, lambda file, _: "SeparateProcess" not in file.text),
    )
    FUNCTIONS = frozenset({"function_definition", "method_declaration", "anonymous_function", "arrow_function"})
    ASSIGNMENTS = frozenset({"assignment_expression", "augmented_assignment_expression"})

    def grammar(self) -> tuple[str, str]:
        return "php", "language_php"

    def units(self, is_test: bool) -> Iterable[Unit]:
        if not is_test:
            return ()
        return self._of_body(self.root, ())

    def names_in(self, node: "Node") -> set[str]:
        used = set()
        for name in descendants(node):
            holder = None
            if name.type == "name":
                holder = name.parent
            if holder is None:
                continue
            owner = field(holder, "object") or field(holder, "scope")
            if holder.type == "variable_name":
                used.add(f"${text_of(name)}")
            elif holder.type == "class_constant_access_expression" and name != holder.named_children[0]:
                used.add(f".{text_of(name).lower()}")
            elif not owner or holder.child_by_field_name("name") != name:
                used.add(text_of(name).lower())
            elif owner in ("$this", "self", "static"):
                used.add(f".{text_of(name).lower()}")
        return used

    def shared_target(self, target: "Node", unit: "Node") -> tuple[bool, str] | None:
        static = re.match(r"\\?([\w\\]+)::\$(\w+)", text_of(target))
        if static:
            if static[1] in ("self", "static"):
                return (True, f".{static[2].lower()}")
            return (False, static[1].lower())
        is_global = text_of(target).startswith("$GLOBALS") or re.search(
            rf"\bglobal\b[^;]*{re.escape(text_of(target))}\b", text_of(unit)
        )
        if not is_global:
            return None
        return (False, "")

    def _of_body(self, body: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        for node in members(body):
            name = field(node, "name")
            inner = node.child_by_field_name("body")
            if node.type == "namespace_use_declaration":
                yield from _imports(node)
            elif node.type == "namespace_definition":
                yield self.unit(node, "statement", scope, without=[inner] if inner else [])._replace(effects=tuple)
                if inner:
                    yield from self._of_body(inner, scope)
            elif node.type in _TYPES and inner:
                header = [part for part in node.named_children if part != inner]
                group = self.unit(
                    node, "group", scope, name, binds=name.lower(), without=[inner], marks=_annotations(node)
                )
                yield group._replace(uses=partial(self._names_in_all, header))
                yield from self._of_body(inner, (*scope, name))
            elif node.type in self.FUNCTIONS:
                yield from self._function(node, scope, name)
            elif node.type in ("property_declaration", "const_declaration"):
                names = (
                    re.match(r"\$?(\w*)", text_of(part)) for part in members(node) if part.type.endswith("_element")
                )
                for found in filter(None, names):
                    yield self.unit(node, "definition", scope, found[0], binds="." * bool(scope) + found[1].lower())
            elif node.type not in _IGNORED and text_of(node).strip() != "?>":
                yield from self._of_statement(node, scope)

    def _names_in_all(self, nodes: "list[Node]") -> set[str]:
        return set().union(*map(self.names_in, nodes))

    def _function(self, node: "Node", scope: tuple[str, ...], name: str) -> Iterator[Unit]:
        annotations = _annotations(node)
        is_method = node.type == "method_declaration"
        marks = " ".join([*annotations, field(node, "attributes")])
        kind: Kind = "test" if is_method and (name.startswith("test") or _TEST_MARK.search(marks)) else "definition"
        if is_method and (_HOOK.fullmatch(name.lower()) or _HOOK_MARK.search(marks)):
            kind = "hook"
        is_provider = kind == "definition" and re.search(rf"(?i)dataProvider[\s('\"]+{re.escape(name)}\b", self.text)
        if is_provider:
            rows = _rows(node)
        else:
            rows = []
        void = [part for part in [node.child_by_field_name("return_type")] if part and text_of(part) == "void"]
        colon = [part.prev_sibling for part in void if part.prev_sibling]
        binds = "." * is_method + name.lower()
        yield self.unit(node, kind, scope, name, binds=binds, without=rows + void + colon, marks=annotations)
        for row in rows:
            key = re.match(rf"(?:yield\s+)?{_Q}?([^\n\[(]*?){_Q}?\s*=>", text_of(row))
            yield self.unit(row, "case", (*scope, name), binds=f"[{key[1]}]" if key else "")

    def _of_statement(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        """Pest's tests are calls, with further calls chained to them."""
        call = next(iter(members(node)), node)
        while call.type == "member_call_expression":
            call = call.child_by_field_name("object") or node
        callee = ""
        if call.type == "function_call_expression":
            callee = field(call, "function")
        arguments = [next(iter(members(part)), part) for part in members(call.child_by_field_name("arguments"))]
        title = ""
        if arguments:
            title = string_value(arguments[0])
        body = None
        if arguments:
            body = arguments[-1].child_by_field_name("body")
        if callee == "describe" and body and body.type == "compound_statement":
            yield self.unit(node, "group", scope, title, without=[body])
            yield from self._of_body(body, (*scope, title))
        elif callee in ("it", "test", "todo", "arch", "dataset", "describe"):
            yield self.unit(node, "test", scope, title, binds=f"{callee} {title}")
        elif re.match(r"(require|include)_once\b", text_of(node)) and ".." in text_of(node):
            # It loads source from outside the tests' folder, and PHP lets nothing be defined twice.
            yield self.unit(node, "definition", scope, "require_once")
        else:
            yield self.unit(node, "hook" if re.match("before|after", callee) else "statement", scope)


def _annotations(node: "Node") -> list[str]:
    """PHPUnit reads only a comment that opens with `/**`."""
    above = node.prev_named_sibling
    while above and is_comment(above) and not text_of(above).startswith("/**"):
        above = above.prev_named_sibling
    text = ""
    if above and is_comment(above):
        text = text_of(above)
    return sorted(" ".join(found[0].split()) for found in _ANNOTATION.finditer(text))


def _imports(node: "Node") -> Iterator[Unit]:
    prefix = "".join(f"{text_of(part)}\\" for part in node.children if part.type == "namespace_name")
    for clause in (part for part in descendants(node) if part.type == "namespace_use_clause"):
        path = (prefix + text_of(clause.named_children[0])).lstrip("\\")
        name = field(clause, "alias") or path.rpartition("\\")[2]
        trusted = not field(clause, "alias") and ("\\" not in path or path.startswith("PHPUnit\\"))
        yield Unit(
            "import", (), name, line_of(node), path, partial(str, path), name.lower(), origin=path, trusted=trusted
        )


def _rows(provider: "Node") -> "list[Node]":
    statements = members(provider.child_by_field_name("body"))
    if all(re.match(r"yield\b", text_of(statement)) for statement in statements):
        return statements
    if statements[-1].type == "return_statement":
        table = members(statements[-1])[:1]
    else:
        table = []
    if table and table[0].type == "array_creation_expression":
        return members(table[0])
    return []
