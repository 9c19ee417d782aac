"""The linters and formatters that a project is set up for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.init.flake8 import flake8_command
from ralph_ci.init.programs import has_node_package, locate, python_dependencies
from ralph_ci.init.projects import GO, JAVASCRIPT, PHP, PYTHON, RUBY, Project, Toolchain
from ralph_ci.init.proposal import ShellCommand

_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "composer.json", ".pre-commit-config.yaml")
_MYPY_SETTINGS = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
# A `[mypy]` section up to the start of one of its lines.
_IN_MYPY_SECTION = r"(?m)^\[(tool\.)?mypy\].*\n((?!\[).*\n)*?"


class Linter(NamedTuple):
    program: str
    toolchain: Toolchain
    paths: Sequence[str]
    verify: str
    fix: str = ""
    files: Sequence[str] = ()
    """Any of these shows that a project uses it."""
    mention: str = ""
    """So does this expression, in one of the shared settings files."""
    package_key: str = ""
    """And this key in package.json."""


LINTERS = (
    Linter(
        program="ruff",
        toolchain=PYTHON,
        paths=["*.{py,pyi}"],
        verify="check --force-exclude --output-format concise {files}",
        fix="check --force-exclude --fix-only {files}",
        files=["/{.,}ruff.toml"],
        mention=r"^\[tool\.ruff|id: ruff",
    ),
    Linter(
        program="black",
        toolchain=PYTHON,
        paths=["*.{py,pyi}"],
        verify="--check --quiet {files}",
        fix="--quiet {files}",
        mention=r"^\[tool\.black|id: black",
    ),
    Linter(
        program="flake8",
        toolchain=PYTHON,
        paths=["*.py"],
        verify="{files}",
        files=["/.flake8"],
        mention=r"^\[(tool\.)?flake8\]|id: flake8",
    ),
    Linter(
        program="mypy",
        toolchain=PYTHON,
        paths=["*.py"],
        verify="{files}",
        files=["/{.,}mypy.ini"],
        mention=r"^\[(tool\.)?mypy\]",
    ),
    Linter(
        program="eslint",
        toolchain=JAVASCRIPT,
        paths=[JAVASCRIPT.sources],
        verify="--quiet {files}",
        files=["/eslint.config.*", "/.eslintrc*"],
        package_key="eslintConfig",
    ),
    Linter(
        program="prettier",
        toolchain=JAVASCRIPT,
        paths=[JAVASCRIPT.sources, "*.{css,scss}"],
        verify="--check {files}",
        fix="--write {files}",
        files=["/.prettierrc*", "/prettier.config.*"],
        package_key="prettier",
    ),
    Linter(
        program="biome",
        toolchain=JAVASCRIPT,
        paths=[JAVASCRIPT.sources],
        verify="check --no-errors-on-unmatched {files}",
        files=["/biome.json{,c}"],
    ),
    Linter(
        program="phpstan",
        toolchain=PHP,
        paths=["*.php"],
        verify="analyse --no-progress --error-format raw",
        files=["/phpstan*.neon*"],
    ),
    Linter(program="phpcs", toolchain=PHP, paths=["*.php"], verify="--report=emacs", files=["/{.,}phpcs.xml*"]),
    Linter(
        program="pint",
        toolchain=PHP,
        paths=["*.php"],
        verify="--test {files}",
        fix="{files}",
        files=["/pint.json"],
        mention='"laravel/pint"',
    ),
    Linter(
        program="rubocop",
        toolchain=RUBY,
        paths=["*.{rb,rake}"],
        verify="--force-exclusion --format emacs {files}",
        files=["/.rubocop.yml"],
    ),
    Linter(program="golangci-lint", toolchain=GO, paths=["*.go"], verify="run", files=["/.golangci.*"]),
)
# Tools that init knows by sight, and has no command for.
_OTHER_PYTHON_TOOLS = ("pyright", "pylint", "ty", "bandit", "tox", "nox")
_OTHER_NODE_TOOLS = {"typescript": "tsc", "stylelint": "stylelint", "oxlint": "oxlint", "cypress": "cypress"}


def is_set_up(project: Project, linter: Linter) -> bool:
    if project.toolchain is not linter.toolchain:
        return False
    if project.select(*linter.files):
        return True
    if linter.package_key and linter.package_key in project.table("package.json"):
        return True
    if linter.mention and re.search(linter.mention, "\n".join(map(project.text, _SETTINGS_FILES)), re.MULTILINE):
        return True
    # ruff is much used with no settings at all.
    return linter.program == "ruff" and "ruff" in python_dependencies(project)


def verify_command(project: Project, linter: Linter) -> ShellCommand:
    program = flake8_command(project) if linter.program == "flake8" else locate(project, linter.program)
    if linter.program == "mypy":
        # Files on the command line would replace those that the settings name, and escape their `exclude`.
        if _mypy_sets(project, "files|packages|modules"):
            return program
        if _mypy_sets(project, "exclude"):
            return program.with_arguments(".")
    return program.with_arguments(linter.verify)


def _mypy_sets(project: Project, keys: str) -> bool:
    setting = re.compile(rf"{_IN_MYPY_SECTION}({keys})\s*=")
    return any(setting.search(project.text(path)) for path in _MYPY_SETTINGS)


def other_tools(project: Project) -> list[str]:
    """The project's checking tools that init writes nothing for."""
    if project.toolchain is PYTHON:
        dependencies = python_dependencies(project)
        return [tool for tool in _OTHER_PYTHON_TOOLS if tool in dependencies or project.select(f"/{tool}.ini")]
    if project.toolchain is JAVASCRIPT:
        return [tool for package, tool in _OTHER_NODE_TOOLS.items() if has_node_package(project, package)]
    return []
