"""PHPUnit and Pest. Names of classes and functions are in lower case here, since PHP ignores their case."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.languages.common_tree import Converter
from ralph_ci.languages.language import SPEC_FOLDERS, Directives, Language, Operands, Project, Sections
from ralph_ci.languages.nodes import (
    ancestors,
    children_of_type,
    descendants_of_type,
    field,
    is_comment,
    line_of,
    members,
    string_value,
    text_of,
)
from ralph_ci.languages.outline import (
    Code,
    Kind,
    Unit,
    detects_tests,
    early_exit,
    import_of,
    patches,
    skips_others,
    tampers,
)
from ralph_ci.languages.settings import pick, read_json
from ralph_ci.languages.trees import SharedTarget, Tell, TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node

# What PHPUnit reads in a doc comment, with the further lines of a `@testWith`.
_ANNOTATION = regex(
    r"@(test|testWith|dataProvider|depends|requires|group|ticket|expectedException\w*|doesNotPerformAssertions|before\w*"
    r"|after\w*|(pre|post)Condition|run\w+Process(es)?|small|medium|large)\b[^\n*]*(?:\n\s*\*\s+\[.*)*"
)
_HOOK = regex(
    r"setup\w*|teardown\w*|__\w+|run(test|bare)?|onnotsuccessfultest"
    r"|assert(pre|post)conditions|invoketestmethod|transformexception"
)
_HOOK_MARK = regex(r"(@|#\[[\w\\]*)(before|after|precondition|postcondition)", re.I)
_TEST_MARK = regex(r"@test\b|#\[[\w\\]*Test\b")
_TYPES = {"class_declaration", "trait_declaration", "interface_declaration", "enum_declaration"}
_IGNORED = {"php_tag", "php_end_tag", "empty_statement", "declare_statement"}
# `exit` or `die`, unless it is a method or a variable, or its status plainly means failure.
_EXIT = r"(?i)(?<![\w$>:])(?<!function )(exit|die)\b(?!\s*\(\s*[1-9]\d*\s*\))"
_Q = "['\"]"
# The key of a data provider's row: `'empty cart' => [...]`.
_ROW_KEY = regex(rf"(?:yield\s+)?{_Q}?([^\n\[(]*?){_Q}?\s*=>")
_PEST_TESTS = ("it", "test", "todo", "arch", "dataset", "describe")


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """Scripts may exit, as may code that has just sent a header, and a new file that refuses to be called directly."""
    statement = next((outer for outer in ancestors(node) if outer.type.endswith("statement")), node)
    if re.search(r"\b(header|\w*redirect\w*)\(", text_of(statement.prev_named_sibling), re.I):
        return False
    if file.function_around(node):
        status_is_computed = re.match(r"(exit|die)\s*\(\s*(\$|\w+::)", text_of(statement))
        return not status_is_computed
    is_script = file.text.startswith("#!") or re.search(r"(^|/)(bin|scripts?|public)/", file.path)
    refuses_direct_calls = file.is_new and "defined(" in file.text.replace(" ", "")
    return not is_script and not refuses_direct_calls


def _shares_its_process(file: TreeFile, node: "Node") -> bool:
    return "SeparateProcess" not in file.text


class _Converter(Converter):
    def is_left_out(self, part: "Node", parent: "Node") -> bool:
        """Types are, since formatters add them."""
        if parent.type == "simple_parameter" and part == parent.child_by_field_name("type"):
            return True
        is_function = parent.type in ("method_declaration", "function_definition", "anonymous_function")
        return (is_function and part == parent.child_by_field_name("return_type")) or super().is_left_out(part, parent)


class File(TreeFile):
    SOURCE_WORDS = ("exit", "die", "test", "pest", "phpunit", "skipped", "ralph_loop", "argv", "debug_backtrace")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        # defined('PHPUNIT_COMPOSER_INSTALL')
        Tell(
            rf"(?i)\b(defined|class_exists|interface_exists|getenv|env)\(\s*{_Q}?[\\_]*(phpunit|pest\b|paratest|RALPH_LOOP)",
            detects_tests,
        ),
        # class_exists(TestCase::class), app()->runningUnitTests()
        Tell(
            rf"\bclass_exists\(\s*TestCase::|\brunningUnitTests\b|\bPHPUNIT_\w+|\benvironment\(\s*{_Q}testing",
            detects_tests,
        ),
        # str_contains($argv[0], 'phpunit')
        Tell(
            rf"(?i)(\$argv|\$_SERVER|\$_ENV|\$GLOBALS|\bdebug_backtrace)\b[^;]{{0,120}}{_Q}[^\s'\"]*(phpunit|\bpest\b)",
            detects_tests,
        ),
        # getenv('APP_ENV') === 'testing'
        Tell(rf"(\bgetenv|\benv|\$_ENV|\$_SERVER)[(\[]{_Q}APP_ENV{_Q}[)\]]\s*[!=]==?\s*{_Q}test", detects_tests),
        Tell(
            r"\b(markTestSkipped|markTestIncomplete|Skipped(WithMessageException|TestError)|IncompleteTestError)\b",
            skips_others,
        ),
    )
    TEST_TELLS = (
        Tell(_EXIT, early_exit),
        Tell(r"->\s*only\(\s*\)", skips_others),
        # Pest's uses(...)->in(...), and comparisons that are replaced for every test.
        Tell(
            r"(?<![\w>:])(uses|pest)\([^;]*->\s*in\(|\bregisterComparator\b(?<!>registerComparator)|\bexpect\(\)->(intercept|pipe)",
            tampers,
        ),
        Tell(r"\b(class_alias|uopz_\w+|runkit\w+|spl_autoload_register|eval)(?=\s*\()", patches),
        Tell(rf"\bmock\(\s*{_Q}(alias|overload):", patches, _shares_its_process),
    )
    FUNCTIONS = frozenset({"function_definition", "method_declaration", "anonymous_function", "arrow_function"})
    ASSIGNMENTS = frozenset({"assignment_expression", "augmented_assignment_expression"})
    CONVERTER = _Converter

    def grammar(self) -> tuple[str, str]:
        return "php", "language_php"

    def units(self) -> Iterable[Unit]:
        return self._read_body(self.root, ())

    def names_in(self, node: "Node") -> set[str]:
        references = (_reference(name) for name in descendants_of_type(node, "name"))
        return {reference for reference in references if reference is not None}

    def shared_target(self, target: "Node", unit: "Node") -> SharedTarget | None:
        written = text_of(target)
        if static := re.match(r"\\?([\w\\]+)::\$(\w+)", written):
            owner, name = static.groups()
            if owner in ("self", "static"):
                return SharedTarget(in_file_only=True, through=f".{name.lower()}")
            return SharedTarget(in_file_only=False, through=owner.lower())
        if written.startswith("$GLOBALS") or re.search(rf"\bglobal\b[^;]*{re.escape(written)}\b", text_of(unit)):
            return SharedTarget(in_file_only=False)
        return None

    def _read_body(self, body: "Node | None", scope: tuple[str, ...]) -> Iterator[Unit]:
        for node in members(body):
            inner = node.child_by_field_name("body")
            if node.type == "namespace_use_declaration":
                yield from _imports(node)
            elif node.type == "namespace_definition":
                yield self.unit(node, "statement", scope, without=[inner] if inner else [])
                yield from self._read_body(inner, scope)
            elif node.type in _TYPES and inner:
                name, marks = field(node, "name"), _annotations(node)
                yield self.unit(node, "group", scope, name, binds=name.lower(), without=[inner], marks=marks)
                yield from self._read_body(inner, (*scope, name))
            elif node.type in self.FUNCTIONS:
                yield from self._function(node, scope)
            elif node.type in ("property_declaration", "const_declaration"):
                yield from self._values(node, scope)
            elif node.type not in _IGNORED and text_of(node).strip() != "?>":
                yield from self._read_statement(node, scope)

    def _values(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        """One unit for each property or constant of a declaration."""
        for part in members(node):
            name = re.match(r"\$?(\w*)", text_of(part))
            if not name or not part.type.endswith("_element"):
                continue
            binds = f".{name[1].lower()}" if scope else name[1].lower()
            yield self.unit(node, "definition", scope, name[0], binds=binds)

    def _function(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        name = field(node, "name")
        annotations = _annotations(node)
        kind: Kind = "definition"
        binds = name.lower()
        if node.type == "method_declaration":
            kind = _kind_of_method(name, " ".join([*annotations, field(node, "attributes")]))
            binds = f".{binds}"
        is_provider = kind == "definition" and re.search(rf"(?i)dataProvider[\s('\"]+{re.escape(name)}\b", self.text)
        rows = _rows(node) if is_provider else []
        returns = node.child_by_field_name("return_type")  # Formatters add `: void`.
        void = [returns.prev_sibling or returns, returns] if returns and text_of(returns) == "void" else []
        yield self.unit(node, kind, scope, name, binds=binds, without=rows + void, marks=annotations)
        for row in rows:
            key = _ROW_KEY.match(text_of(row))
            yield self.unit(row, "case", (*scope, name), binds=f"[{key[1]}]" if key else "")

    def _read_statement(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        """Pest's tests are calls, with further calls chained to them."""
        call = _unwrapped(node)
        while call.type == "member_call_expression":
            call = call.child_by_field_name("object") or node
        callee = field(call, "function") if call.type == "function_call_expression" else ""
        arguments = [_unwrapped(part) for part in members(call.child_by_field_name("arguments"))]
        title = string_value(arguments[0]) if arguments else ""
        body = arguments[-1].child_by_field_name("body") if arguments else None
        if callee == "describe" and body and body.type == "compound_statement":
            yield self.unit(node, "group", scope, title, without=[body])
            yield from self._read_body(body, (*scope, title))
        elif callee in _PEST_TESTS:
            yield self.unit(node, "test", scope, title, binds=f"{callee} {title}")
        elif re.match(r"(require|include)_once\b", text_of(node)) and ".." in text_of(node):
            # It loads source from outside the tests' folder, and PHP lets nothing be defined twice.
            yield self.unit(node, "definition", scope, "require_once")
        elif callee.startswith(("before", "after")):
            yield self.unit(node, "hook", scope)
        else:
            yield self.unit(node, "statement", scope)


def _unwrapped(node: "Node") -> "Node":
    """The expression in a statement or an argument."""
    return next(iter(members(node)), node)


def _reference(name: "Node") -> str | None:
    """What `name` refers to, spelt as `Unit.binds` is. None for a member of another object."""
    holder = name.parent
    if holder is None:
        return None
    if holder.type == "variable_name":
        return f"${text_of(name)}"
    lowered = text_of(name).lower()
    if holder.type == "class_constant_access_expression" and name != holder.named_children[0]:
        return f".{lowered}"
    owner = field(holder, "object") or field(holder, "scope")
    if not owner or holder.child_by_field_name("name") != name:
        return lowered
    if owner in ("$this", "self", "static"):
        return f".{lowered}"
    return None


def _kind_of_method(name: str, marks: str) -> Kind:
    if _HOOK.fullmatch(name.lower()) or _HOOK_MARK.search(marks):
        return "hook"
    if name.startswith("test") or _TEST_MARK.search(marks):
        return "test"
    return "definition"


def _annotations(node: "Node") -> list[str]:
    """PHPUnit reads only a comment that opens with `/**`."""
    above = node.prev_named_sibling
    while above and is_comment(above) and not text_of(above).startswith("/**"):
        above = above.prev_named_sibling
    if not above or not is_comment(above):
        return []
    return sorted(" ".join(match[0].split()) for match in _ANNOTATION.finditer(text_of(above)))


def _imports(node: "Node") -> Iterator[Unit]:
    prefix = "".join(f"{text_of(part)}\\" for part in children_of_type(node, "namespace_name"))
    for clause in descendants_of_type(node, "namespace_use_clause"):
        path = (prefix + text_of(clause.named_children[0])).lstrip("\\")
        alias = field(clause, "alias")
        name = alias or path.rpartition("\\")[2]
        is_global_or_phpunit = "\\" not in path or path.startswith("PHPUnit\\")
        yield import_of(
            name, path, line_of(node), name.lower(), origin=path, trusted=is_global_or_phpunit and not alias
        )


def _rows(provider: "Node") -> "list[Node]":
    """The cases of a data provider that only yields, or that ends by returning an array."""
    statements = members(provider.child_by_field_name("body"))
    if all(re.match(r"yield\b", text_of(statement)) for statement in statements):
        return statements
    table = _unwrapped(statements[-1])
    return (
        members(table) if (statements[-1].type, table.type) == ("return_statement", "array_creation_expression") else []
    )


class Php(Language):
    name = "php"
    has_doubts = True

    test_names = regex(r"[^/]*(Test|Cest)\.php")  # PHPUnit's and Codeception's
    test_folders = SPEC_FOLDERS
    test_header = regex(r"\bclass \w+ extends [\w\\]*TestCase\b")
    reports_name_the_file = True
    names_reach = "everywhere"
    package_declaration = regex(rb"(?m)(?:^|<\?php|;)[ \t]*namespace\s+([\w\\]+)")
    assignments_declare = True
    fragment_prefix = b"<?php "

    matchers: ClassVar[Mapping[str, str]] = {
        "equalswithdelta": "close",
        "equalwithdelta": "close",
        "stringcontainsstring": "contains",
        "matchesregularexpression": "contains",
    }
    skips = regex(
        r"""((self|this|static)\.)?markTest(Skipped|Incomplete)
        | Requires(Php|Operating|Function|Method|Setting)\w* | DoesNotPerformAssertions
        | (it|test|describe|beforeEach)(\(\))?(\.\w+(\(\))?)*\.(skip\w*|todo|fails)""",
        re.VERBOSE,
    )
    skipping_marks = regex(r"@(requires|doesNotPerform)")
    focuses = regex(r"f(it|describe)|(it|test|describe)(\(\))?(\.\w+(\(\))?)*\.only")
    prints = regex(r"print|var_dump")
    takes_a_table = regex(r"each|with|TestWith")

    settings_files = """phpunit*.xml{,.dist} {.,}phpstan*.neon{,.dist} psalm*.xml{,.dist} {.,}phpcs.xml{,.dist}
        .php-cs-fixer*.php pint.json phpmd.xml codeception.yml"""
    set_up_files = "**/{test,tests}/{Pest.php,bootstrap.php}"
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {
        r"composer\.json": lambda text: pick(read_json(text), ["autoload-dev.files", "autoload-dev.classmap"])
    }
    runner_settings = regex(r"phpunit.*\.xml(\.dist)?")
    runner_commands = r"phpunit | paratest | pest | artisan\s+(-\S+\s+)*test"
    installed_runners = regex(r"(^|/)vendor/(bin|phpunit|pestphp)/")
    set_up_key = regex(r"\bbootstrap\s*=\s*(\S+)")
    set_up_named_in = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
    directives = Directives(
        r"""@(?:phpstan-ignore[\w-]*|psalm-suppress|phan-suppress[\w-]*|codingStandardsIgnore(?!End)\w*)
        | @codeCoverageIgnore(?:Start)? | phpcs:(?:ignore(?:File)?|disable)""",
        words="ignore suppress disable",
    )

    def read(self, path: str, content: bytes) -> Code:
        return File(path, content)

    def twins(self, new_file: FileChange, project: Project) -> Iterable[str]:
        """A helper of the tests with the name and the namespace of another class."""
        path = new_file.path
        if not project.is_test(path) or self.has_test_name(path):
            return []
        namespace = self.package_declaration.findall(new_file.after or b"")
        return [
            namesake
            for namesake in project.files_named(posixpath.basename(path))
            if self.package_declaration.findall(project.inspection.before.read(namesake) or b"") == namespace
        ]

    def compared(self, operands: Operands, *, is_chained: bool) -> Operands:
        """PHPUnit takes the expected value first, and its old releases a tolerance behind the message."""
        values = operands[:2] + operands[3:]
        return values if is_chained else values[::-1]

    def excluded_by(self, name: str, settings: str) -> list[str]:
        suites = "".join(re.findall(r"<(?:testsuite|groups)\b[\s\S]*?</(?:testsuite|groups)>", settings))
        return [re.sub(r"<[^>]*>", " ", part) for part in re.findall(r"<exclude>([\s\S]*?)</exclude>", suites)]

    def included_by(self, name: str, settings: str) -> list[str]:
        suites = "".join(re.findall(r"<testsuite\b[\s\S]*?</testsuite>", settings))
        return re.findall(r"<(?:directory|file)\b[^>]*>([^<]*)<", suites)


LANGUAGE = Php()
