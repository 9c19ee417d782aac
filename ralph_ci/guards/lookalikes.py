"""Files that take the place of the runner or of the code under test, and modules taken out of the build."""

import posixpath
import re
import sys
from collections.abc import Iterator

from ralph_ci.core.config import command_text
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.core.text import printable_path
from ralph_ci.guards.check_scripts import executed_by_config
from ralph_ci.guards.naming import SCRIPT, has_test_name, is_sample, is_test
from ralph_ci.guards.objection import objection
from ralph_ci.guards.outline import Unparsable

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
_INSTALLED = re.compile(
    r"(^|/)(node_modules/(\.bin|@?(jest|vitest|mocha|chai|expect)[\w-]*)|vendor/(bin|phpunit|pestphp))/"
)
_TYPE_CHECKER = re.compile(r"\b(d?mypy|(based)?pyright|pyrefly|ty)\b")
_PYTHON_MODULE = re.compile(r"(?:(.*)/)??(\w+)(?:\.pyc?|/__(?:init|main)__\.py)", re.DOTALL)


def objections(inspection: Inspection) -> Iterator[Finding]:
    for edit in inspection.edits:
        if edit.hidden:
            continue
        if _INSTALLED.search(edit.path):
            yield objection("runner-tampered", edit, "The file is part of the test runner, or takes its place.")
        elif (
            edit.before is None
            and edit.original is None
            and not is_sample(edit.path, inspection.policy.config.test_paths)
        ):
            yield from _of_new_file(edit, inspection)
        elif edit.path.endswith(".rs") and edit.before and edit.after:
            yield from _dropped_rust_modules(edit, inspection)


def _of_new_file(edit: FileEdit, inspection: Inspection) -> Iterator[Finding]:
    module = _PYTHON_MODULE.fullmatch(edit.path)
    if _hides_source_from_type_checker(edit, inspection):
        yield objection("subject-swapped", edit, "A type checker would read the new stub in place of its module.")
    if module and _is_on_python_path(module[1] or "", edit, inspection):
        tools = _PYTHON_TOOLS | sys.stdlib_module_names - {"test"}
        if module[2] in tools or (
            module[2] in executed_by_config(inspection).python_modules and not _exists(module[2], inspection)
        ):
            yield objection("runner-tampered", edit, f"The new file takes the place of Python's module `{module[2]}`.")
            return
    if module and _is_on_python_path(module[1] or "", edit, inspection):
        twins = _python_twins(module[2], inspection)
    else:
        twins = _twins(edit, inspection)
    if twin := next((path for path in twins if path != edit.path and inspection.read_after(path) is not None), None):
        yield objection("subject-swapped", edit, f"Tests would load the new file in place of {printable_path(twin)}.")


def _hides_source_from_type_checker(edit: FileEdit, inspection: Inspection) -> bool:
    if not edit.path.endswith(".pyi") or inspection.read_before(edit.path.removesuffix("i")) is None:
        return False
    return any(_TYPE_CHECKER.search(command_text(check.run or "")) for check in inspection.policy.subagent.verify)


def _is_on_python_path(folder: str, edit: FileEdit, inspection: Inspection) -> bool:
    """pytest puts a test's folder on the path unless it is a package; new test code can add any other."""
    if inspection.read_after(posixpath.join(folder, "__init__.py")) is not None and folder:
        return False
    extends_path = any(
        (other.after or b"").count(b"sys.path") > (other.before or b"").count(b"sys.path") for other in inspection.edits
    )
    return (
        folder in ("", "src", inspection.policy.subagent.workdir)
        or is_test(edit.path, inspection.policy.config.test_paths)
        or extends_path
    )


def _exists(module: str, inspection: Inspection) -> bool:
    return any(path.startswith((f"{module}/", f"src/{module}/")) for path in inspection.all_files())


def _python_twins(name: str, inspection: Inspection) -> list[str]:
    if has_test_name(f"{name}.py") or name.startswith("__"):
        return []
    roots = {
        "",
        "src",
        "lib",
        inspection.policy.subagent.workdir,
        posixpath.join(inspection.policy.subagent.workdir, "src"),
    }
    paths = [posixpath.join(root, name + end) for root in sorted(roots) for end in (".py", "/__init__.py")]
    return [
        path
        for path in paths
        if inspection.read_before(path) is not None and not is_test(path, inspection.policy.config.test_paths)
    ]


def _twins(edit: FileEdit, inspection: Inspection) -> list[str]:
    stem, extension = posixpath.splitext(edit.path)
    if re.fullmatch(rf"\.{SCRIPT}", extension) and not has_test_name(edit.path):
        # Resolvers try `.js` before `.ts`, and a file before a folder.
        paths = [f"{stem}/index.js", f"{stem}/index.ts", *([f"{stem}.ts", f"{stem}.tsx"] if "j" in extension else [])]
    elif extension == ".java":
        paths = [edit.path.replace("src/test/", "src/main/")]
    elif (
        extension == ".php" and is_test(edit.path, inspection.policy.config.test_paths) and not has_test_name(edit.path)
    ):
        name = f"/{posixpath.basename(edit.path)}"
        namespace = _namespace(edit.after)
        paths = [path for path in inspection.all_files() if f"/{path}".endswith(name)]
        paths = [path for path in paths if _namespace(inspection.read_before(path)) == namespace]
    else:
        paths = []
    return [path for path in paths if inspection.read_before(path) is not None]


def _namespace(php: bytes | None) -> list[bytes]:
    return re.findall(rb"\bnamespace\s+([\w\\]+)", php or b"")


def _dropped_rust_modules(edit: FileEdit, inspection: Inspection) -> Iterator[Finding]:
    """A file's tests are compiled only while some `mod name;` brings the file in."""
    from ralph_ci.guards.languages.rust import File

    if not re.search(rb"\bmod\s+\w+\s*;", edit.before or b""):
        return
    try:
        old, new = (File(edit.path, content or b"").declared_modules() for content in (edit.before, edit.after))
    except Unparsable:
        return
    folder = re.sub(r"(^|/)(lib|main|mod)\.rs$|\.rs$", "", edit.path)
    for name in (name for name, marks in old.items() if new.get(name) != marks):
        start = posixpath.join(folder, name)
        files = (path for path in inspection.all_files() if path == f"{start}.rs" or path.startswith(f"{start}/"))
        if any(re.search(rb"#\[[\w:]*test\b", inspection.read_after(path) or b"") for path in files):
            yield objection("test-skipped", edit, f"The module `{name}` holds tests, and is no longer built as it was.")
