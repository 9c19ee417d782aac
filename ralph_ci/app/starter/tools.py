"""The linters and test runners that a repository is set up for."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ralph_ci.app.starter.proposal import Keys, Proposal, Repo

_PYTHON = "*.{py,pyi}"
_SCRIPTS = "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}"
_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "composer.json", ".pre-commit-config.yaml")
_MYPY_SETTINGS = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
# A `[mypy]` section that names its own files, packages or modules.
_MYPY_FILES = re.compile(r"^\[(tool\.)?mypy\].*\n((?!\[).*\n)*?(files|packages|modules)\s*=", re.MULTILINE)
_LOCAL_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin", "vendor/bin")
_RUNNERS = {"/uv.lock": "uv", "/poetry.lock": "poetry"}


class _Tool(NamedTuple):
    program: str
    paths: Sequence[str]
    files: Sequence[str]
    """Any of these shows that the project uses it."""
    mention: str = ""
    """So does this expression, in one of the shared settings files."""
    verify: str = ""
    fix: str = ""


class _TestCommand(NamedTuple):
    runner: str
    paths: Sequence[str]
    command: str
    obstacle: str | None


_LINTERS = (
    _Tool(
        program="ruff",
        paths=[_PYTHON],
        files=["/{.,}ruff.toml"],
        mention=r"^\[tool\.ruff|id: ruff",
        verify="check --force-exclude --output-format concise {files}",
        fix="check --force-exclude --fix-only {files}",
    ),
    _Tool(
        program="black",
        paths=[_PYTHON],
        files=[],
        mention=r"^\[tool\.black|id: black",
        verify="--check --quiet {files}",
        fix="--quiet {files}",
    ),
    _Tool("flake8", ["*.py"], ["/.flake8"], mention=r"^\[flake8\]|id: flake8", verify="{files}"),
    _Tool("mypy", ["*.py"], ["/{.,}mypy.ini"], mention=r"^\[(tool\.)?mypy\]", verify="{files}"),
    _Tool(
        "eslint", [_SCRIPTS], ["/eslint.config.*", "/.eslintrc*"], mention='"eslintConfig"', verify="--quiet {files}"
    ),
    _Tool(
        program="prettier",
        paths=[_SCRIPTS, "*.{css,scss}"],
        files=["/.prettierrc*", "/prettier.config.*"],
        mention=r'^  "prettier":',
        verify="--check {files}",
        fix="--write {files}",
    ),
    _Tool("biome", [_SCRIPTS], ["/biome.json{,c}"], verify="check --no-errors-on-unmatched {files}"),
    _Tool("phpstan", ["*.php"], ["/phpstan*.neon*"], verify="analyse --no-progress --error-format raw"),
    _Tool("phpcs", ["*.php"], ["/{.,}phpcs.xml*"], verify="--report=emacs"),
    _Tool("pint", ["*.php"], ["/pint.json"], mention='"laravel/pint"', verify="--test {files}", fix="{files}"),
    _Tool("rubocop", ["*.{rb,rake}"], ["/.rubocop.yml"], verify="--force-exclusion --format emacs {files}"),
    _Tool("golangci-lint", ["*.go"], ["/.golangci.*"], verify="run"),
)
_PYTEST_FILES = ["/pytest.ini", "conftest.py", "test_*.py", "*_test.py"]
_TEST_RUNNERS = (
    _Tool("pytest", ["*.py", "/pyproject.toml"], _PYTEST_FILES, verify="-q --junitxml {junit}"),
    _Tool("phpunit", ["*.{php,twig}", "/composer.*"], ["/phpunit*.xml*"], verify="--log-junit {junit}"),
    _Tool("go", ["*.go", "/go.mod"], ["/go.mod"], verify="test ./..."),
    _Tool("cargo", ["*.rs", "Cargo.toml"], ["/Cargo.toml"], verify="test"),
    _Tool("rspec", ["*.{rb,erb}"], ["/.rspec", "/spec/**/*_spec.rb"]),
    _Tool("rails", ["*.{rb,erb}"], ["/test/test_helper.rb"], verify="test"),
    _Tool("mvn", ["src/", "pom.xml"], ["/pom.xml"], verify="--batch-mode test"),
    _Tool("gradle", ["src/", "*.gradle{,.kts}"], ["/build.gradle{,.kts}"], verify="test"),
    _Tool("flutter", ["*.dart", "/pubspec.yaml"], ["/test/**/*_test.dart"], verify="test"),
)
_WRAPPERS = {"mvn": "mvnw", "gradle": "gradlew"}
_RUBY_TOOLS = ("rubocop", "rspec", "rails")
_PYTHON_TOOLS = ("ruff", "black", "flake8", "mypy", "pytest")


def linters(repo: Repo) -> Iterator[Proposal]:
    settings = "\n".join(map(repo.text, _SETTINGS_FILES))
    for tool in _LINTERS:
        if not _is_set_up(repo, tool, settings) or not repo.select(*tool.paths):
            continue
        program, obstacle = _locate(repo, tool.program)
        keys = {}
        if tool.fix:
            keys["fix"] = f"{program} {tool.fix}"
        if _knows_its_files(repo, tool):
            keys["verify"] = program
        else:
            keys["verify"] = f"{program} {tool.verify}"
        purpose = f"{tool.program}, with no model"
        yield Proposal(name=tool.program, purpose=purpose, paths=tool.paths, keys=keys, obstacle=obstacle)


def _is_set_up(repo: Repo, tool: _Tool, settings: str) -> bool:
    if repo.select(*tool.files):
        return True
    if not tool.mention:
        return False
    return re.search(tool.mention, settings, re.MULTILINE) is not None


def _knows_its_files(repo: Repo, tool: _Tool) -> bool:
    """Arguments would replace the files that mypy's settings name."""
    return tool.program == "mypy" and any(_MYPY_FILES.search(repo.text(path)) for path in _MYPY_SETTINGS)


def test_runners(repo: Repo) -> Iterator[Proposal]:
    commands = _test_commands(repo)
    for tests in commands:
        name = "tests"
        if len(commands) > 1:
            name = f"{tests.runner}-tests"
        keys: Keys = {"verify": tests.command}
        yield Proposal(
            name=name,
            purpose="The tests must pass",
            paths=tests.paths,
            keys=keys,
            keys_with_agent={"uses": "fix-tests", **keys},
            obstacle=tests.obstacle,
        )


def _test_commands(repo: Repo) -> list[_TestCommand]:
    runners = _runners_in_use(repo)
    commands = []
    if "pytest" in runners and repo.select("/manage.py") and not _mentions_pytest(repo):
        commands.append(_django_tests(repo, runners.pop("pytest").paths))
    for tool in runners.values():
        program, obstacle = _locate(repo, tool.program)
        command = f"{program} {tool.verify}".strip()
        commands.append(_TestCommand(runner=tool.program, paths=tool.paths, command=command, obstacle=obstacle))
    commands += _package_script(repo)
    if not commands and re.search(r"^test\s*:", repo.text("Makefile"), re.MULTILINE):
        _, obstacle = _locate(repo, "make")
        commands.append(_TestCommand(runner="make", paths=["*"], command="make test", obstacle=obstacle))
    return commands


def _runners_in_use(repo: Repo) -> dict[str, _Tool]:
    runners = {}
    for tool in _TEST_RUNNERS:
        if repo.select(*tool.files) and repo.select(tool.paths[0]):
            runners[tool.program] = tool
    if "mvn" in runners:
        runners.pop("gradle", None)
    if not repo.select("/bin/rails"):
        runners.pop("rails", None)
    return runners


def _django_tests(repo: Repo, paths: Sequence[str]) -> _TestCommand:
    interpreter = "python3"
    if shutil.which("python"):
        interpreter = "python"
    python, obstacle = _locate(repo, interpreter)
    return _TestCommand(runner="django", paths=paths, command=f"{python} manage.py test", obstacle=obstacle)


def _mentions_pytest(repo: Repo) -> bool:
    files = repo.select("/{pyproject.toml,setup.cfg,tox.ini,requirements*.txt}")
    return bool(repo.select("/pytest.ini", "conftest.py")) or any("pytest" in repo.text(path) for path in files)


def _package_script(repo: Repo) -> Iterator[_TestCommand]:
    try:
        package: Any = json.loads(repo.text("package.json"))
        script = str(package["scripts"]["test"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    if "no test specified" in script:
        return
    manager = _package_manager(repo)
    _, obstacle = _locate(repo, manager)
    if package.keys() & {"dependencies", "devDependencies"} and not (repo.root / "node_modules").is_dir():
        obstacle = f"run `{manager} install`"
    if re.search(r"--watch(All)?(?![\w=])", script):
        obstacle = "name a test command that doesn't watch"
    # With CI set, Vitest and Create React App run once instead of watching.
    command = f"CI=true {manager} test"
    yield _TestCommand(runner=manager, paths=[_SCRIPTS, "package.json"], command=command, obstacle=obstacle)


def _package_manager(repo: Repo) -> str:
    if repo.select("/pnpm-lock.yaml"):
        return "pnpm"
    if repo.select("/yarn.lock"):
        return "yarn"
    return "npm"


def _locate(repo: Repo, program: str) -> tuple[str, str | None]:
    """How the project calls `program`, and what keeps that from working here."""
    is_python = program in _PYTHON_TOOLS or program.startswith("python")
    for lock, runner in _RUNNERS.items():
        if is_python and repo.select(lock) and shutil.which(runner) and program in repo.text(lock[1:]):
            return f"{runner} run {program}", None
    wrapper = _WRAPPERS.get(program)
    if wrapper and shutil.which(repo.root / wrapper):
        return f"./{wrapper}", _advice_if_missing("java", "install Java")
    if program in _RUBY_TOOLS and repo.select("/Gemfile"):
        return f"bundle exec {program}", _advice_if_missing("bundle", "install Bundler and the gems")
    for folder in _LOCAL_FOLDERS:
        if shutil.which(repo.root / folder / program):
            return f"{folder}/{program}", None
    if f'"{program}"' in repo.text("package.json") and program in ("eslint", "prettier"):
        return f"node_modules/.bin/{program}", "install the project's packages"
    if program.startswith(("php", "pint")) and repo.select("/composer.lock") and not (repo.root / "vendor").is_dir():
        return f"vendor/bin/{program}", "run `composer install`"
    return program, _advice_if_missing(program, f"install {program}")


def _advice_if_missing(program: str, advice: str) -> str | None:
    if shutil.which(program):
        return None
    return advice
