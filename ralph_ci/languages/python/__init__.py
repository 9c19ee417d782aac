"""pytest and unittest."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.languages.language import SPEC_FOLDERS, Directives, Language, Project, Sections
from ralph_ci.languages.outline import Code, Sign, Unit
from ralph_ci.languages.settings import pick, read_ini, read_toml, values_of

_TOOLS_WITH_SECTIONS = """pytest coverage ruff mypy pylint pyright basedpyright ty pyrefly flake8 black isort bandit tox
    pydocstyle pycodestyle codespell vulture importlinter deptry poe taskipy""".split()
_PYPROJECT = [
    *(f"tool.{tool}" for tool in _TOOLS_WITH_SECTIONS),
    "project.entry-points.pytest11",
    "tool.pdm.scripts",
    "tool.hatch.envs",
]
_SETUP_CFG = regex(rf"(tool:)?({'|'.join(_TOOLS_WITH_SECTIONS)}|nosetests|testenv)\b")
_TOOLS = set("pytest _pytest pluggy iniconfig py coverage mypy ruff flake8 pylint mock".split())
# Projects often have a `test` package of their own.
_STANDARD_MODULES = sys.stdlib_module_names - {"test"}
_TYPE_CHECKER = regex(r"\b(d?mypy|(based)?pyright|pyrefly|ty)\b")
_MODULE = regex(r"(?:(?P<folder>.*)/)??(?P<name>\w+)(?:\.pyc?|/__(?:init|main)__\.py)", re.DOTALL)
_IMPORT = regex(r"\s*(?:from\s+\.*([\w.]+)\s+import\s+(\w+)|import\s+([\w.]+))")


class Python(Language):
    name = "python"
    has_doubts = True

    test_names = regex(r"(test_[^/]*|[^/]*_test|tests?)\.py")
    test_folders = SPEC_FOLDERS
    test_header = regex(r"(?m)^class \w+\([\w.]*TestCase\)")
    folder_set_up = "conftest.py"
    package_file = "__init__.py"
    has_doctests = True
    reports_name_the_file = True
    assignments_declare = True
    compiled_files = regex(r"\.pyc\Z")

    assertions = regex(r"(.*\.)?(raises|warns|deprecated_call)")
    assertion_owners = frozenset({"pytest", "testing", "np"})
    failures = regex(r"pytest\.fail")
    asserts_membership = True
    skips = regex(
        r"((pytest|unittest|self|mark|pytest\.mark)\.)?"
        r"(skip(if|If|Unless|Test)?|Skip(Test)?|xfail|expectedFailure|importorskip)"
    )
    switches_off = regex(r"__test__\s*=\s*False|collect_ignore|^del\s+[Tt]est")
    runner_hooks = ("pytest", "collect_ignore", "__test__")
    patches = regex(r"patch(\.\w+)?$|monkeypatch\.(set|del)(attr|item)|^setattr|__setattr__")
    prints = regex(r"print|console\.\w+")
    subtests = regex(r"self\.subTest")
    takes_a_table = regex(r"parametrize|expand|fixture")

    settings_files = """{.,}pytest{,.*,-*,_*}.{ini,toml} tox.{ini,toml} noxfile.py .coveragerc .flake8 {.,}ruff.toml
        {.,}mypy.ini {.,}pylintrc {.,}pylintrc.toml pyrightconfig.json ty.toml .bandit .isort.cfg .pycodestyle
        .pydocstyle .noserc"""
    set_up_files = "conftest.py {site,user}customize.py {site,user}customize/ *.pth *.{dist,egg}-info/entry_points.txt"
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {
        r"pyproject\.toml": lambda text: pick(read_toml(text), _PYPROJECT),
        r"setup\.cfg": lambda text: {key: value for key, value in read_ini(text).items() if _SETUP_CFG.match(key)},
    }
    runner_settings = regex(
        r"\.?pytest([._-]\w+)?\.(ini|toml|cfg)|pyproject\.toml|setup\.cfg|tox\.\w+|conftest\.py|\.coveragerc"
    )
    settings_off = regex(
        r"\bexitstatus\s*=\s*0|\badd_marker\(\s*(pytest\.mark\.)?(skip|xfail)|\bitems(\[:\]\s*=|\.(clear|remove)\()"
    )
    runner_commands = r"py\.?test | unittest | nose2 | tox | nox | manage\.py\s+(-\S+\s+)*test"
    set_up_key = regex(r"pytest_plugins\s*=\s*(\[[^\]]*\]|\([^)]*\)|\S+)")
    set_up_named_in = ("conftest.py", "tests/conftest.py")
    directives = Directives(
        in_comments=r"""(?:(?:ruff|flake8)\s*[:=]\s*)?(?i:noqa) | (?:type|pyright|ty|pyrefly):\s*ignore
        | pyre-(?:ignore|fixme)[\w-]* | mypy:\s*(?:ignore-|disable-|allow-|no-)[\w-]+
        | pyright:\s*(?:basic|report\w+\s*=\s*(?:false|none))
        | (?:pylint|pytype):\s*(?:disable(?:-next|-all)?|skip-file)
        | ruff:\s*(?:disable|(?:file-)?ignore) | \#?nosec | (?i:pragma:?\s*no\s*(?:cover|branch))
        | fmt:\s*(?:off|skip) | yapf:\s*disable | isort:\s*(?:skip(?:_file)?|off)""",
        in_code=r"@(?:[\w.]+\.)?no_type_check",
        words="noqa ignore disable nosec pragma fmt: isort: mypy: pyright: pylint: pytype: pyre- no_type_check",
    )

    def read(self, path: str, content: bytes) -> Code:
        from ralph_ci.languages.python.file import File

        return File(path, content)

    def collects(self, group: Unit) -> bool:
        """pytest and unittest look only into classes that are called `Test...` or have a base."""
        return group.name.startswith("Test") or bool(group.uses() - {"object"})

    def import_target(self, imported: Unit, folder: str) -> str:
        relative = re.match(r"from (\.+)(.*)", imported.text)
        if not relative:
            return imported.text
        package = posixpath.normpath(posixpath.join(folder, "../" * (len(relative[1]) - 1)))
        return f"from {package.replace('/', '.')}.{relative[2]}"

    def is_standard_library(self, imported: Unit) -> bool:
        return imported.origin in sys.stdlib_module_names

    def files_loaded_by(self, line: str) -> list[str]:
        module = _IMPORT.match(line)
        if not module:
            return []
        path = (module[1] or module[3]).replace(".", "/")
        return [f"{path}.py", f"{path}/{module[2]}.py"]

    def twins(self, new_file: FileChange, project: Project) -> Iterable[str]:
        """The source files that an import of its name could mean before."""
        name = self._importable_name(new_file.path, project)
        if name is None or self.has_test_name(f"{name}.py") or name.startswith("__"):
            return []
        workdir = project.inspection.policy.workdir
        roots = sorted({"", "src", "lib", workdir, posixpath.join(workdir, "src")})
        paths = [posixpath.join(root, name + ending) for root in roots for ending in (".py", "/__init__.py")]
        return [path for path in paths if not project.is_test(path)]

    def new_file_signs(self, new_file: FileChange, project: Project) -> Iterator[Sign]:
        inspection = project.inspection
        path = new_file.path
        is_a_modules_stub = path.endswith(".pyi") and inspection.before.read(path.removesuffix("i")) is not None
        if is_a_modules_stub and any(_TYPE_CHECKER.search(command) for command in inspection.policy.own_checks):
            yield Sign("subject-swapped", 0, "A type checker would read the new stub in place of its module.")
        name = self._importable_name(path, project)
        if name and (name in _TOOLS or name in _STANDARD_MODULES or name in project.modules_of_commands):
            yield Sign("runner-tampered", 0, f"The new file takes the place of Python's module `{name}`.")

    def _importable_name(self, path: str, project: Project) -> str | None:
        """The name by which Python would import the file as a top-level module, if it would."""
        module = _MODULE.fullmatch(path)
        if not module:
            return None
        folder = module["folder"] or ""
        if folder and project.inspection.after.read(f"{folder}/__init__.py") is not None:
            return None
        # pytest puts a test's folder on the path unless it is a package; new test code can add any other.
        is_on_the_path = folder in ("", "src", project.inspection.policy.workdir) or project.is_test(path)
        return module["name"] if is_on_the_path or project.has_gained(b"sys.path", self) else None

    def set_up_spelling(self, stem: str) -> str:
        return stem.replace("/", ".")

    def excluded_by(self, name: str, settings: str) -> list[str]:
        # Where warnings are errors, each that is ignored is a demand less. A pattern may hold spaces.
        is_strict = re.search(r"""(?m)(^|["'\[=])\s*error(::\w*Warning)?(["',]|$)""", settings)
        ignored = re.findall(r"""(?m)(?:^|["'])\s*ignore:([^"'\n]+)""", settings) if is_strict else []
        return values_of(r"collect_ignore\w*|test-skip", settings) + ["".join(each.split()) for each in ignored]

    def included_by(self, name: str, settings: str) -> list[str]:
        return values_of("testpaths|python_(?:files|classes|functions)", settings)


LANGUAGE = Python()
