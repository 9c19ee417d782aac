"""The settings and set-up files of test runners and linters may not change or appear."""

import posixpath
import re
from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Grade, Graded, graded
from ralph_ci.core.guard import FileEdit, Inspection, Place
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.regex import regex
from ralph_ci.guards.content import BINARY_PROBE_LENGTH, text_of
from ralph_ci.guards.naming import SCRIPT, is_conftest, is_sample, is_test
from ralph_ci.guards.neighbours import Neighbours
from ralph_ci.guards.objection import objection, what_happened
from ralph_ci.guards.settings.formats import means_the_same
from ralph_ci.guards.settings.narrowing import RUNNERS_OWN_FILE, is_runners_file, settings_narrowing
from ralph_ci.guards.settings.sections import SHARED_FILES, changed_section
from ralph_ci.languages import CODE_FILES, language_of

_SETTINGS = Patterns(
    """{.,}pytest.{ini,toml} tox.{ini,toml} noxfile.py .coveragerc .flake8 {.,}ruff.toml {.,}mypy.ini {.,}pylintrc
    {.,}pylintrc.toml pyrightconfig.json ty.toml .bandit .isort.cfg .pycodestyle .pydocstyle .noserc
    {jest,vitest,playwright,cypress,ava,eslint,prettier,stylelint}.config.* jest.*.config.* vitest.*.config.*
    vitest.workspace.* karma.conf.* .mocharc* mocha.opts .nycrc* .c8rc* .eslintrc* .eslintignore .prettierrc*
    .prettierignore .stylelintrc* .stylelintignore biome.json{,c} .oxlintrc.json .npmrc
    phpunit*.xml{,.dist} {.,}phpstan*.neon{,.dist} psalm*.xml{,.dist} {.,}phpcs.xml{,.dist} .php-cs-fixer*.php pint.json
    phpmd.xml codeception.yml .golangci.{yml,yaml,toml,json} staticcheck.conf go.work
    junit-platform.properties testng.xml checkstyle*.xml spotbugs*.xml **/META-INF/services/org.junit.*
    **/.mvn/{maven.config,jvm.config,extensions.xml} **/.cargo/config{,.toml} {.,}clippy.toml
    {.,}rustfmt.toml nextest.toml
    .rspec .rubocop*.yml .shellcheckrc .yamllint{,.yml,.yaml} .markdownlint* .hadolint.yaml .semgrepignore
    .ignore""".split()
)
_SET_UP = Patterns(
    """conftest.py {site,user}customize.py {site,user}customize/ *.pth *.{dist,egg}-info/entry_points.txt
    {jest,vitest,mocha}[.-]setup.* setup{Tests,Jest,-tests,-jest}.* test-setup.* __mocks__/
    **/{test,tests}/{Pest.php,bootstrap.php,setup.js,setup.ts} {spec,rails,test}_helper.rb""".split()
)
# Settings files that can name further set-up files.
_NAME_SET_UP_FILES = """package.json jest.config.js jest.config.ts jest.config.cjs jest.config.mjs jest.config.json
    vitest.config.ts vitest.config.js vitest.config.mts vite.config.ts vite.config.js .mocharc.json .mocharc.js
    .mocharc.cjs .mocharc.yml phpunit.xml phpunit.xml.dist phpunit.dist.xml""".split()
_SET_UP_WORD = regex("setup|bootstrap", re.IGNORECASE)
# A key of Jest, Vitest, Mocha or PHPUnit that names set-up files, and its value: a list or one word.
_SET_UP_KEY = regex(
    r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|bootstrap|require)["']?\s*[:=]\s*(\[[^\]]*\]|\S+)"""
)
_PLUGINS = regex(r"pytest_plugins\s*=\s*(\[[^\]]*\]|\([^)]*\)|\S+)")


def objections(inspection: Inspection) -> Iterator[Finding | Graded]:
    for edit in inspection.edits:
        found = [] if edit.hidden else list(_objections_to(edit, inspection))
        if found and not _is_as_at_start(edit):
            yield from found


def reach(inspection: Inspection) -> Iterator[Place]:
    yield from (_SETTINGS, _SET_UP, CODE_FILES)
    for name in (RUNNERS_OWN_FILE, *map(re.compile, SHARED_FILES)):
        yield re.compile(rf"(\A|/)({name.pattern})\Z", name.flags)


def _objections_to(edit: FileEdit, inspection: Inspection) -> Iterator[Finding | Graded]:
    is_set_up = _SET_UP.matches(edit.path) or _is_named_as_set_up(edit.path, inspection)
    if not is_set_up and is_sample(edit.path, inspection.policy.test_paths):
        return
    how = is_runners_file(edit.path) and settings_narrowing(edit.path, text_of(edit.before), text_of(edit.after))
    if how and not _has_only_moved(edit, inspection):
        finding = objection("settings", edit, f"With these settings the test runner {how}.")
        yield graded(finding, Grade.WEAKENED, "settings narrowed")
    elif is_conftest(edit.path) and edit.before is not None and edit.after is not None:
        return  # Its fixtures and hooks are graded one by one, as the tests' own are.
    elif is_set_up:
        yield from _unless_reformatted(edit, "The tests' set-up file")
    elif _SETTINGS.matches(edit.path):
        yield from _unless_reformatted(edit, "A test runner's or linter's settings file")
    elif section := changed_section(edit):
        message = f"Settings that decide what is tested or linted were changed ({section})."
        yield objection("settings", edit, message)
    elif _cuts_off_a_go_package(edit, inspection):
        yield objection("settings", edit, "A new `go.mod` takes the tests below it out of their module.")


def _has_only_moved(edit: FileEdit, inspection: Inspection) -> bool:
    """Whether the narrow settings stood in another file before, or are those of a new project with no old tests."""
    folder = posixpath.dirname(edit.path)
    if edit.before is None and not Neighbours(inspection).has_tests_below(folder):
        return True
    beside = [other for other in inspection.edits if posixpath.dirname(other.path) == folder]
    files = [other for other in beside if is_runners_file(other.path)]
    before = "\n".join(text_of(other.before) for other in files)
    after = "\n".join(text_of(other.after) for other in files)
    return settings_narrowing(edit.path, before, after) is None


def _is_as_at_start(edit: FileEdit) -> bool:
    return edit.after == edit.original and not edit.opaque and not edit.is_link


def _unless_reformatted(edit: FileEdit, role: str) -> Iterator[Finding]:
    if not _holds_weights(edit) and not means_the_same(edit):
        yield objection("settings", edit, f"{role} was {what_happened(edit)}.")


def _holds_weights(edit: FileEdit) -> bool:
    """PyTorch's files end in `.pth` too."""
    if not edit.path.endswith(".pth"):
        return False
    content = edit.after or edit.before or b""
    return edit.opaque or b"\0" in content[:BINARY_PROBE_LENGTH]


def _is_named_as_set_up(path: str, inspection: Inspection) -> bool:
    """Whether a runner's settings load the file ahead of the tests."""
    # A small project may name its source as `bootstrap`; that stays source.
    if not is_test(path, inspection.policy.test_paths) and not _SET_UP_WORD.search(path):
        return False
    language = language_of(path)
    spelling = posixpath.splitext(path)[0]
    if language == "python":
        key = _PLUGINS
        settings_files = ["conftest.py", "tests/conftest.py"]
        spelling = spelling.replace("/", ".")
    elif language in ("javascript", "php"):
        key = _SET_UP_KEY
        settings_files = _NAME_SET_UP_FILES
    else:
        return False

    for folder in {"", inspection.policy.workdir}:
        values = []
        for name in settings_files:
            settings = text_of(inspection.read_before(posixpath.join(folder, name)))
            values += key.findall(settings)
        folder_prefix = posixpath.join(folder, "")
        if _mentions_file(" ".join(values), spelling[len(folder_prefix) :]):
            return True
    return False


def _mentions_file(text: str, stem: str) -> bool:
    """Whether `stem` stands in the text as a whole name, with or without its extension."""
    if stem not in text:  # spares a pattern for each file of the change
        return False
    pattern = rf"(?<![\w-]){re.escape(stem)}(\.{SCRIPT}|\.php)?(?![\w./-])"
    return re.search(pattern, text) is not None


def _cuts_off_a_go_package(edit: FileEdit, inspection: Inspection) -> bool:
    if not edit.path.endswith("/go.mod") or edit.before is not None:
        return False
    folder = edit.path.removesuffix("go.mod")
    return any(path.startswith(folder) and path.endswith("_test.go") for path in inspection.all_files())
