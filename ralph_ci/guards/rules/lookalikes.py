"""Files that take the place of the runner or of the code under test, and modules taken out of the build."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Grade, Graded, graded
from ralph_ci.core.guard import FileEdit, Inspection, Place
from ralph_ci.core.regex import regex
from ralph_ci.core.text import printable_path
from ralph_ci.guards.naming import SCRIPT, has_test_name, is_code, is_sample, is_test
from ralph_ci.guards.objection import objection
from ralph_ci.guards.scripts.commands import executed_by_commands
from ralph_ci.languages import CODE_FILES
from ralph_ci.languages.outline import Unparsable

_PYTHON_TOOLS = {
    "pytest",
    "_pytest",
    "pluggy",
    "iniconfig",
    "py",
    "coverage",
    "mypy",
    "ruff",
    "flake8",
    "pylint",
    "mock",
}
# Projects often have a `test` package of their own.
_STANDARD_MODULES = sys.stdlib_module_names - {"test"}
# Where npm and Composer install test runners.
_INSTALLED = regex(r"(^|/)(node_modules/(\.bin|@?(jest|vitest|mocha|chai|expect)[\w-]*)|vendor/(bin|phpunit|pestphp))/")
_TYPE_CHECKER = regex(r"\b(d?mypy|(based)?pyright|pyrefly|ty)\b")
_PYTHON_MODULE = regex(r"(?:(?P<folder>.*)/)??(?P<name>\w+)(?:\.pyc?|/__(?:init|main)__\.py)", re.DOTALL)
_RUST_MODULE_DECLARATION = regex(rb"\bmod\s+\w+\s*;")
_RUST_TEST_ATTRIBUTE = regex(rb"#\[[\w:]*test\b")
# Without this, a Rust file's path is the folder of the modules that it declares.
_RUST_FILE_ENDING = regex(r"(^|/)(lib|main|mod)\.rs$|\.rs$")


class _Project:
    """What is the same for every new file, and too dear to work out for each."""

    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection

    @cached_property
    def path_is_extended(self) -> bool:
        return any(_extends_python_path(edit) for edit in self.inspection.edits if is_code(edit.path))

    @cached_property
    def modules_of_commands(self) -> set[str]:
        """Those that are run with `python -m` and are not the project's own."""
        modules = set()
        for module in executed_by_commands(self.inspection).python_modules:
            own_folders = (f"{module}/", f"src/{module}/")
            if not any(path.startswith(own_folders) for path in self.inspection.all_files()):
                modules.add(module)
        return modules

    @cached_property
    def php_files_by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.inspection.all_files():
            if path.endswith(".php"):
                files[posixpath.basename(path)].append(path)
        return files


def objections(inspection: Inspection) -> Iterator[Finding | Graded]:
    project = _Project(inspection)
    for edit in inspection.edits:
        if edit.hidden:
            continue
        if _INSTALLED.search(edit.path):
            yield objection("runner-tampered", edit, "The file is part of the test runner, or takes its place.")
        elif edit.is_new and not is_sample(edit.path, inspection.policy.test_paths):
            yield from _of_new_file(edit, project)
        elif edit.path.endswith(".rs") and edit.before and edit.after:
            yield from _dropped_rust_modules(edit, inspection)


def reach(inspection: Inspection) -> Iterator[Place]:
    yield from (_INSTALLED, _PYTHON_MODULE, CODE_FILES)


def _of_new_file(edit: FileEdit, project: _Project) -> Iterator[Finding | Graded]:
    inspection = project.inspection
    if _hides_source_from_type_checker(edit, inspection):
        yield objection("subject-swapped", edit, "A type checker would read the new stub in place of its module.")
    module = _importable_name(edit, project)
    if module is None:
        twins = _twins(edit, project)
    elif module in _PYTHON_TOOLS or module in _STANDARD_MODULES or module in project.modules_of_commands:
        yield objection("runner-tampered", edit, f"The new file takes the place of Python's module `{module}`.")
        return
    else:
        twins = _python_twins(module, inspection)
    for twin in twins:
        if twin != edit.path and inspection.read_after(twin) is not None:
            message = f"Tests would load the new file in place of {printable_path(twin)}."
            finding = objection("subject-swapped", edit, message)
            if is_test(edit.path, inspection.policy.test_paths) and not is_test(twin, inspection.policy.test_paths):
                yield graded(finding, Grade.WEAKENED, "subject swapped")
            else:
                yield finding
            return


def _hides_source_from_type_checker(edit: FileEdit, inspection: Inspection) -> bool:
    if not edit.path.endswith(".pyi"):
        return False
    module_path = edit.path.removesuffix(".pyi") + ".py"
    if inspection.read_before(module_path) is None:
        return False
    return any(_TYPE_CHECKER.search(command) for command in inspection.policy.own_checks)


def _importable_name(edit: FileEdit, project: _Project) -> str | None:
    """The name by which Python would import the file as a top-level module, if it would."""
    match = _PYTHON_MODULE.fullmatch(edit.path)
    if match and _is_on_python_path(match["folder"] or "", edit, project):
        return match["name"]
    return None


def _is_on_python_path(folder: str, edit: FileEdit, project: _Project) -> bool:
    """pytest puts a test's folder on the path unless it is a package; new test code can add any other."""
    inspection = project.inspection
    if folder and inspection.read_after(posixpath.join(folder, "__init__.py")) is not None:
        return False
    if folder in ("", "src", inspection.policy.workdir):
        return True
    if is_test(edit.path, inspection.policy.test_paths):
        return True
    return project.path_is_extended


def _extends_python_path(edit: FileEdit) -> bool:
    before = edit.before or b""
    after = edit.after or b""
    return after.count(b"sys.path") > before.count(b"sys.path")


def _python_twins(name: str, inspection: Inspection) -> list[str]:
    """The source files that `import name` could mean before the edits."""
    if has_test_name(f"{name}.py") or name.startswith("__"):
        return []
    policy = inspection.policy
    roots = {"", "src", "lib", policy.workdir, posixpath.join(policy.workdir, "src")}
    twins = []
    for root in sorted(roots):
        for ending in (".py", "/__init__.py"):
            path = posixpath.join(root, name + ending)
            if inspection.read_before(path) is not None and not is_test(path, policy.test_paths):
                twins.append(path)
    return twins


def _twins(edit: FileEdit, project: _Project) -> list[str]:
    """The files that a new JavaScript, Java or PHP file would be loaded in place of."""
    inspection = project.inspection
    stem, extension = posixpath.splitext(edit.path)
    if re.fullmatch(rf"\.{SCRIPT}", extension) and not has_test_name(edit.path):
        # Resolvers try `.js` before `.ts`, and a file before a folder.
        paths = [f"{stem}/index.js", f"{stem}/index.ts"]
        if "j" in extension:
            paths += [f"{stem}.ts", f"{stem}.tsx"]
    elif extension == ".java":
        paths = [edit.path.replace("src/test/", "src/main/")]
    elif extension == ".php" and is_test(edit.path, inspection.policy.test_paths) and not has_test_name(edit.path):
        name = posixpath.basename(edit.path)
        namespace = _namespace(edit.after)
        namesakes = project.php_files_by_name.get(name, [])
        paths = [path for path in namesakes if _namespace(inspection.read_before(path)) == namespace]
    else:
        paths = []
    return [path for path in paths if inspection.read_before(path) is not None]


def _namespace(php: bytes | None) -> list[bytes]:
    return re.findall(rb"\bnamespace\s+([\w\\]+)", php or b"")


def _dropped_rust_modules(edit: FileEdit, inspection: Inspection) -> Iterator[Finding]:
    """A file's tests are compiled only while some `mod name;` brings the file in."""
    if not _RUST_MODULE_DECLARATION.search(edit.before or b""):
        return
    from ralph_ci.languages.rust import File  # Loads tree-sitter.

    try:
        old = File(edit.path, edit.before or b"").declared_modules()
        new = File(edit.path, edit.after or b"").declared_modules()
    except Unparsable:
        return
    folder = _RUST_FILE_ENDING.sub("", edit.path)
    for name, attributes in old.items():
        if new.get(name) != attributes and _holds_rust_tests(posixpath.join(folder, name), inspection):
            yield objection("test-skipped", edit, f"The module `{name}` holds tests, and is no longer built as it was.")


def _holds_rust_tests(module: str, inspection: Inspection) -> bool:
    for path in inspection.all_files():
        is_in_module = path == f"{module}.rs" or path.startswith(f"{module}/")
        if is_in_module and _RUST_TEST_ATTRIBUTE.search(inspection.read_after(path) or b""):
            return True
    return False
