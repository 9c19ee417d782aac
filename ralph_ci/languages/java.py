"""JUnit 4 and 5."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.languages.language import Directives, Language, Operands, Project, Sections
from ralph_ci.languages.nodes import (
    ancestors,
    children_of_type,
    descendants_of_type,
    enclosing,
    field,
    line_of,
    members,
    text_of,
)
from ralph_ci.languages.outline import (
    Code,
    Kind,
    Sign,
    Unit,
    detects_tests,
    early_exit,
    import_of,
    patches,
    skips_others,
)
from ralph_ci.languages.settings import element_meaning, read_xml, tag_of
from ralph_ci.languages.syntax_tree import SyntaxTree, callee_of, names_in, number_of, words_in
from ralph_ci.languages.trees import FALSY_STATUS, SharedTarget, Tell, TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = regex(r"@[\w.]*(Test|TestFactory|TestTemplate|Theory)\b")
_HOOK = regex(r"@[\w.]*(Before\w*|After\w*|Rule|RegisterExtension|Override|Mock(ito)?Bean|SpyBean)\b")
_HOOK_NAME = regex(r"setUp|tearDown|runTest|runBare|run|suite")
_LIBRARIES = regex(r"(java|org\.junit|org\.assertj|org\.hamcrest|org\.mockito)\.")
_TYPES = {"class_declaration", "interface_declaration", "record_declaration"}
_EXIT = rf"\b(System\s*\.\s*exit|getRuntime\(\)\s*\.\s*(exit|halt)){FALSY_STATUS}"
_MAVEN_PLUGIN = regex(r"surefire|failsafe|checkstyle|pmd|spotbugs|jacoco|spotless")
_MAVEN_ELEMENT = regex(
    r"skip\w*|.*\.skip|maven\.test\..*|test|testFailureIgnore|test(SourceDirectory|Excludes|Includes)|(excludedG|g)roups|surefire\..*"
)
# The line that opens a block such as `test {`.
_GRADLE_BLOCK = regex(r"(?m)^[^\n{}]*\b(\w*[tT]est|checkstyle|pmd|spotbugs\w*|jacoco\w*|spotless|detekt)\b[^\n{}]*\{")
# A setting outside such a block, such as `test.enabled = false`.
_GRADLE_LINE = regex(
    r"(?m)^.*(\b\w*[tT]est\b['\")]*\.(enabled|onlyIf|exclude|ignoreFailures|filter)|excludedTaskNames).*"
)


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """`main` may exit. So may any other method, unless it plainly exits with 0."""
    functions = file.functions_around(node)
    if not functions:
        return True
    if "main" in functions:
        return False
    for outer in ancestors(node):
        if re.search(r"(exit|halt)\s*\(", text_of(outer)):
            return bool(re.search(r"\(\s*0\s*\)$", text_of(outer)))
    return False


def _left_open(file: TreeFile, node: "Node") -> bool:
    return enclosing(node, "resource") is None and ".close()" not in file.text


def _never_restored(file: TreeFile, node: "Node") -> bool:
    return "finally" not in file.text


def _patches_a_static_field(line: int, spelling: str) -> Sign:
    return patches(line, "a static field")


class File(TreeFile):
    SOURCE_WORDS = ("exit", "halt", "test", "junit", "surefire", "assum", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        # Class.forName("org.junit.Test")
        Tell(
            r'\b(forName|loadClass|contains|startsWith|getProperty)\(\s*"[\w.]*(junit|surefire|testng|gradle\.test)',
            detects_tests,
        ),
        # frame.getClassName().endsWith("Test")
        Tell(r'\bgetClassName\(\)\s*\.\s*\w+\(\s*"\w*Tests?"|\bgetenv\(\s*"RALPH_LOOP', detects_tests),
        Tell(r"\b(TestAbortedException|AssumptionViolatedException|Assumptions?\s*\.|Assume\s*\.)", skips_others),
    )
    TEST_TELLS = (
        Tell(_EXIT, early_exit),
        Tell(r"\b(mockStatic|mockConstruction)\b", patches, _left_open),
        # field.set(null, value), by reflection
        Tell(r"\.set\(\s*null\s*,", _patches_a_static_field, _never_restored),
    )
    FUNCTIONS = frozenset({"method_declaration", "constructor_declaration", "lambda_expression"})
    LOCALS = ("variable_declarator", "formal_parameter")
    ASSIGNMENTS = frozenset({"assignment_expression", "variable_declarator"})

    def grammar(self) -> tuple[str, str]:
        return "java", "language"

    def units(self) -> Iterable[Unit]:
        return self._read_body(self.root, ())

    def shared_target(self, target: "Node", unit: "Node") -> SharedTarget | None:
        if target.parent is None or target.parent.type == "variable_declarator":
            return None
        root = re.split(r"\W", text_of(target), maxsplit=1)[0]
        if target.type == "field_access" and root[:1].isupper():
            return SharedTarget(in_file_only=False, through=root)
        is_static = re.search(rf"\bstatic\b[^=;(){{}}]*\b{root}\s*[=;]", self.text)
        if is_static and root in self.names_in(unit):
            return SharedTarget(in_file_only=True, through=root)
        return None

    def _read_body(self, body: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        for node in members(body):
            inner = node.child_by_field_name("body")
            if node.type == "import_declaration":
                yield _import(node)
            elif node.type in _TYPES and inner:
                name = field(node, "name")
                yield self.unit(node, "group", scope, name, binds=name, without=[inner])
                yield from self._read_body(inner, (*scope, name))
            elif node.type == "field_declaration":
                yield from self._fields(node, scope)
            elif field(node, "name"):
                yield from self._method(node, scope)
            else:
                yield self.unit(node, "statement", scope)

    def _fields(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        kind: Kind = "hook" if _HOOK.search(_modifiers(node)) else "definition"
        for declarator in node.children_by_field_name("declarator"):
            name = field(declarator, "name")
            yield self.unit(node, kind, scope, name, binds=name)

    def _method(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        name = field(node, "name")
        modifiers = _modifiers(node)
        rows = _rows(node) if "Source" in modifiers else []
        yield self.unit(node, _kind(node, name, modifiers, self.text), scope, name, binds=name, without=rows)
        for row in rows:
            yield self.unit(row, "case", (*scope, name))


def _modifiers(node: "Node") -> str:
    """The annotations, and words such as `static`."""
    return "".join(text_of(part) for part in children_of_type(node, "modifiers"))


def _kind(node: "Node", name: str, modifiers: str, file: str) -> Kind:
    if _HOOK.search(modifiers) or _HOOK_NAME.fullmatch(name) or node.type == "constructor_declaration":
        return "hook"
    is_named_as_one = name.startswith("test") and field(node, "parameters") == "()"
    if _TEST.search(modifiers) or (is_named_as_one and "import org.junit." not in file):  # as in JUnit 3
        return "test"
    return "definition"


def _import(node: "Node") -> Unit:
    path = re.sub(r"^import\s+(static\s)?|[\s;]", "", text_of(node))
    origin, _, name = path.rpartition(".")
    if name == "*":  # It can't shadow anything, so one that is new is harmless.
        return import_of(path, path, line_of(node), "", origin)
    return import_of(
        name, path, line_of(node), name, origin, trusted=bool(_LIBRARIES.match(path)) and "Math" not in path
    )


def _rows(method: "Node") -> "list[Node]":
    """The cases of `@CsvSource` and `@ValueSource`."""
    for modifiers in children_of_type(method, "modifiers"):
        for annotation in modifiers.named_children:
            if not field(annotation, "name").endswith(("CsvSource", "ValueSource")):
                continue
            if tables := descendants_of_type(annotation, "element_value_array_initializer"):
                return members(tables[0])
    return []


def _maven(text: str) -> Sections:
    sections: dict[str, list[object]] = {}
    for element in read_xml(text).iter():
        artifact = "".join(child.text or "" for child in element if tag_of(child) == "artifactId")
        is_configured = any(tag_of(child) in ("configuration", "executions") for child in element)
        if tag_of(element) == "plugin" and _MAVEN_PLUGIN.search(artifact) and is_configured:
            sections.setdefault(artifact, []).append(element_meaning(element))
        elif tag_of(element) == "dependency" and re.fullmatch(r"junit-(jupiter|vintage)-engine", artifact):
            sections[artifact] = []
        elif _MAVEN_ELEMENT.fullmatch(tag_of(element)):
            sections.setdefault(tag_of(element), []).append(element_meaning(element))
    return sections


def _gradle(text: str) -> Sections:
    text = re.sub(r"(?m)^\s*//.*", "", text)
    parts = [line[0] for line in _GRADLE_LINE.finditer(text)]
    for opening in _GRADLE_BLOCK.finditer(text):
        parts.append(text[opening.start() : _end_of_block(text, opening.end())])
    return {"test": [re.sub(r"\s", "", part).replace('"', "'") for part in parts]} if parts else {}


def _end_of_block(text: str, start: int) -> int:
    """The offset behind the brace that closes the block in which `start` lies."""
    depth = 1
    for brace in re.finditer("[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return start + brace.end()
    return len(text)


class Java(Language):
    name = "java"

    test_names = regex(r"[^/]*(Tests?|TestCase|[a-z]IT)\.java")  # Surefire's and Failsafe's
    test_header = regex(r"(?m)^\s*@(Parameterized)?Test\b")
    name_markers = regex(r"IT\.java")
    reports_name_the_file = True
    has_overloads = True

    skips = regex(
        r"""((this|Assum\w+)\.)?assum(e|ing)[A-Z]\w* | ([\w.]*\.)?(Disabled|Ignore|Enabled(If|On|For))\w*""", re.VERBOSE
    )
    patches = regex(r"mockStatic")
    prints = regex(r"print(ln)?|System\.out\.\w+")
    takes_a_table = regex(r"(Csv|Value|Enum)Source")

    settings_files = """junit-platform.properties testng.xml checkstyle*.xml spotbugs*.xml
        **/META-INF/services/org.junit.* **/.mvn/{maven.config,jvm.config,extensions.xml}"""
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {
        r"pom\.xml": _maven,
        r"(build|settings)\.gradle(\.kts)?": _gradle,
    }
    runner_settings = regex(r"pom\.xml|build\.gradle(\.kts)?|maven\.config")
    settings_off = regex(
        r"""<(skipTests|maven\.test\.skip|testFailureIgnore)>\s*true | \bignoreFailures\s*=\s*true
        | [tT]est\b['")]*\.enabled\s*=\s*false | \bexcludeTestsMatching\b.*""",
        re.VERBOSE,
    )
    runner_commands = r"(mvnw?|gradlew?)\s+(-\S+\s+)*test"
    directives = Directives(
        in_comments=r"NOPMD | CHECKSTYLE[:.]\s*OFF | spotless:off",
        in_code=r"@(?:[\w.]+\.)?(?:Suppress(?:FB)?Warnings|Suppress|SuppressLint)",
        words="nopmd checkstyle :off suppress",
    )

    def read(self, path: str, content: bytes) -> Code:
        return File(path, content)

    def has_test_name(self, path: str) -> bool:
        """Maven and Gradle run nothing under `src/main/`."""
        return "/src/main/" not in f"/{path}" and super().has_test_name(path)

    def twins(self, new_file: FileChange, project: Project) -> Iterable[str]:
        return [new_file.path.replace("src/test/", "src/main/")]

    def compared(self, operands: Operands, *, is_chained: bool) -> Operands:
        starts_with_message = len(operands) == 3 and operands[0].kind == "string" and operands[2].kind != "string"
        return operands[1:] if starts_with_message else operands[:2]

    def has_tolerance(self, operands: Operands) -> bool:
        return len(operands) > 2 and number_of(operands[2]) is not None

    def is_skip(self, tree: SyntaxTree) -> bool:
        if tree.kind == "call" and callee_of(tree) == "Test":  # JUnit 4 can expect a failure there, and TestNG skip.
            is_off = any(words_in(setting) == ["enabled", "false"] for setting in tree.children)
            return is_off or not names_in(tree).isdisjoint(("AssertionError", "Throwable"))
        return super().is_skip(tree)

    def excluded_by(self, name: str, settings: str) -> list[str]:
        return re.findall(r"<(?:exclude|excludedGroups)>([^<]*(?:Test|IT)[^<]*)<", settings)


LANGUAGE = Java()
