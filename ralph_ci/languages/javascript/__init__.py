"""Jest, Vitest, Mocha, node:test and Deno, in JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.languages.language import SPEC_FOLDERS, Directives, Language, Project, Sections
from ralph_ci.languages.outline import Code, Unit
from ralph_ci.languages.settings import pick, read_json, values_of
from ralph_ci.languages.syntax_tree import FALSE, SyntaxTree, callee_of, calls_in

_EXTENSION = r"\.[cm]?[jt]sx?"
_RELATIVE_PATH = regex(r"(?<= from )\.\S*")
_OF_NODE = regex(r" from (fs|path|os|util|url|child_process|crypto|events|stream|https?|net|timers)(/promises)?$")
_PACKAGE = "jest mocha ava vitest nyc c8 tap eslintConfig eslintIgnore prettier stylelint xo standard".split()
_TSCONFIG = regex(r"strict|^no(?!Emit$)|^allowUn|checkJs|skipLibCheck|exactOptional|useUnknown|^paths$")


def _tsconfig(text: str) -> Sections:
    sections = pick(read_json(text), ["extends", "include", "exclude", "files", "compilerOptions"])
    options = sections.pop("compilerOptions", None)
    if isinstance(options, dict):
        sections |= {key: value for key, value in options.items() if _TSCONFIG.search(key)}
    return sections


def _vite(text: str) -> Sections:
    from ralph_ci.languages.javascript.file import File

    file = File("vite.config.ts", text.encode(errors="replace"))
    sections = {key: file.settings({key}) for key in ("test", "alias")}
    return {key: settings for key, settings in sections.items() if settings}


def _has_skip_option(call: SyntaxTree) -> bool:
    """As in `test("name", { skip: true }, ...)` of node:test, tap, Vitest and Deno."""
    return not _options(call).isdisjoint(("skip", "todo", "fails", "expectFailure", "ignore"))


def _options(call: SyntaxTree) -> set[str]:
    """Those of a test or a group that may be on."""
    if callee_of(call) not in ("it", "test", "describe", "suite", "step"):
        return set()
    options = [option for argument in call.children[1:] if argument.kind == "list" for option in argument.children]
    pairs = [option.children for option in options if option.kind == "pair"]
    return {pair[0].text for pair in pairs if pair[1] != FALSE} | {option.text for option in options}


class JavaScript(Language):
    name = "javascript"
    has_doubts = True

    # Jest, Vitest, Mocha, Cypress and tsd; or a package's only file of tests.
    test_names = regex(rf"([^/]*[._-](test|spec|cy|test-d)|tests?){_EXTENSION}")
    finds_tests_by_name = False
    test_folders = SPEC_FOLDERS
    test_header = regex(r"""(?m)^(describe|it|test)(\.\w+)?\(["'`]""")

    # supertest's `.expect(200)`, and the methods of the object that tap, AVA and node:test hand to a test.
    assertions = regex(
        r".+\.expect|t\.(is|not\w*|ok|true|false|truthy|falsy|\w*([eE]qual|[sS]ame)|throws\w*|rejects|match|regex|like)"
    )
    assertion_libraries = frozenset({"tap"})
    matchers: ClassVar[Mapping[str, str]] = {"iferror": "null"}
    skips = regex(
        r"""x(it|test|describe|context|specify)(\..*)?
        | t\.(todo|expectFailure)
        | (it|(Deno\.)?test|describe|context|suite|specify|beforeEach)
          (\(\))?(\.\w+(\(\))?)*\.(skip\w*|todo|failing|fails|fixme|runIf|ignore|expectFailure)""",
        re.VERBOSE,
    )
    focuses = regex(r"f(it|describe)|(it|(Deno\.)?test|describe|context|suite)(\(\))?(\.\w+(\(\))?)*\.only")
    patches = regex(
        r"spyOn|\b(jest|vi)\.(do)?[mM]ock$|sinon\.(stub|replace)|mock(Implementation|ReturnValue|ResolvedValue)"
        r"|expect\.extend"
    )
    prints = regex(r"print|console\.\w+")
    subtests = regex(r"t\.(test|step)")
    takes_a_table = regex(r"each|for")

    settings_files = """{jest,vitest,playwright,cypress,ava,eslint,prettier,stylelint}.config.* .taprc
        {jest,vitest,playwright,cypress,karma,wdio}{,.*,-*}{.,-}conf{,ig}{.,-}* jest{.,-}*json
        vitest.{workspace,projects}.* .mocharc* mocha.opts .nycrc* .c8rc*
        .eslintrc* .eslintignore .prettierrc* .prettierignore .stylelintrc* .stylelintignore biome.json{,c}
        .oxlintrc.json .npmrc"""
    set_up_files = """{jest,vitest,mocha}[.-]setup.* setup{Tests,Jest,-tests,-jest}.* test-setup.* __mocks__/
        **/{test,tests}/{setup.js,setup.ts}"""
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {
        r"package\.json": lambda text: pick(read_json(text), _PACKAGE),
        r"[tj]sconfig(\.[\w.-]+)?\.json": _tsconfig,
        r"vite(\.[\w-]+)?\.config(\.[\w-]+)?\.[cm]?[jt]s": _vite,
        r"deno\.jsonc?": lambda text: pick(read_json(text), ["test", "lint", "exclude"]),
    }
    runner_settings = regex(
        r"package\.json|deno\.jsonc?|\.(mocha|nyc|c8|tap)rc[^/]*|jest[.-][^/]*json|vitest\.(workspace|projects)\.\w+"
        r"|(jest|vitest|vite|playwright|cypress|ava|karma|wdio)([.-][\w.-]+)?[.-]conf(ig)?([.-][\w.-]+)?\.\w+"
    )
    runner_commands = r"jest|vitest|mocha|ava|tap|borp|karma|playwright | (deno|bun)\s+(-\S+\s+)*test | node\s.*--test"
    installed_runners = regex(r"(^|/)node_modules/(\.bin|@?(jest|vitest|mocha|chai|expect)[\w-]*)/")
    set_up_key = regex(
        r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|require)["']?\s*[:=]\s*(\[[^\]]*\]|\S+)"""
    )
    set_up_named_in = """package.json jest.config.js jest.config.ts jest.config.cjs jest.config.mjs jest.config.json
        vitest.config.ts vitest.config.js vitest.config.mts vite.config.ts vite.config.js .mocharc.json .mocharc.js
        .mocharc.cjs .mocharc.yml""".split()
    directives = Directives(
        r"""(?:eslint|oxlint|stylelint)-disable(?:-next-line|-line|-file)? | tslint:disable[\w-]* | jshint\s+ignore
        | eslint\s+[\w@/-]+\s*:\s*\[?\s*["']?(?:off|warn|0|1) | @ts-(?:ignore|nocheck|expect-error)
        | (?:biome|deno-lint|deno-fmt|prettier)-ignore[\w-]* | \$Flow(?:FixMe|Ignore|ExpectedError)
        | (?:istanbul|[cv]8|node:coverage)\s+(?:ignore|disable)(?:\s+(?:next|else|if|file|start))?""",
        words="ignore disable eslint @ts- $flow",
    )

    def read(self, path: str, content: bytes) -> Code:
        from ralph_ci.languages.javascript.file import File

        return File(path, content)

    def import_target(self, imported: Unit, folder: str) -> str:
        """With a relative path resolved, and without the extension, which may or may not be spelt."""
        text = _RELATIVE_PATH.sub(lambda path: posixpath.normpath(posixpath.join(folder, path[0])), imported.text)
        return re.sub(rf"^import_clause|^namespace_import|(/index)?({_EXTENSION})?$", "", text)

    def is_standard_library(self, imported: Unit) -> bool:
        return _OF_NODE.search(imported.text) is not None

    def twins(self, new_file: FileChange, project: Project) -> Iterable[str]:
        """Resolvers try `.js` before `.ts`, and a file before a folder."""
        stem, extension = posixpath.splitext(new_file.path)
        if self.has_test_name(new_file.path):
            return []
        typed = [f"{stem}.ts", f"{stem}.tsx"] if "j" in extension else []
        return [f"{stem}/index.js", f"{stem}/index.ts", *typed]

    def is_skip(self, tree: SyntaxTree) -> bool:
        return (tree.kind == "call" and _has_skip_option(tree)) or super().is_skip(tree)

    def count_focuses(self, tree: SyntaxTree) -> int:
        return super().count_focuses(tree) + sum("only" in _options(call) for call in calls_in(tree))

    def excluded_by(self, name: str, settings: str) -> list[str]:
        values = values_of("testPathIgnorePatterns|testIgnore|testNamePattern|grep", settings)
        if name.startswith(("vitest", ".mocharc")):
            values += values_of("exclude|ignore", re.sub(r"\bcoverage\s*:\s*\{[^}]*\}", "", settings))
        if name.startswith("deno."):
            values += values_of("exclude", " ".join(re.findall(r'"test"\s*:\s*\{[^}]*\}', settings)))
        return values + values_of("excludeSpecPattern", settings)

    def included_by(self, name: str, settings: str) -> list[str]:
        return values_of("testMatch|testRegex|spec", settings)


LANGUAGE = JavaScript()
