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


_LINTERS = (
    _Tool(
        "ruff",
        [_PYTHON],
        ["/{.,}ruff.toml"],
        r"^\[tool\.ruff|id: ruff",
        "check --force-exclude --output-format concise {files}",
        "check --force-exclude --fix-only {files}",
    ),
    _Tool("black", [_PYTHON], [], r"^\[tool\.black|id: black", "--check --quiet {files}", "--quiet {files}"),
    _Tool("flake8", ["*.py"], ["/.flake8"], r"^\[flake8\]|id: flake8", "{files}"),
    _Tool("mypy", ["*.py"], ["/{.,}mypy.ini"], r"^\[(tool\.)?mypy\]", "{files}"),
    _Tool("eslint", [_SCRIPTS], ["/eslint.config.*", "/.eslintrc*"], '"eslintConfig"', "--quiet {files}"),
    _Tool(
        "prettier",
        [_SCRIPTS, "*.{css,scss}"],
        ["/.prettierrc*", "/prettier.config.*"],
        r'^  "prettier":',
        "--check {files}",
        "--write {files}",
    ),
    _Tool("biome", [_SCRIPTS], ["/biome.json{,c}"], verify="check --no-errors-on-unmatched {files}"),
    _Tool("phpstan", ["*.php"], ["/phpstan*.neon*"], verify="analyse --no-progress --error-format raw"),
    _Tool("phpcs", ["*.php"], ["/{.,}phpcs.xml*"], verify="--report=emacs"),
    _Tool("pint", ["*.php"], ["/pint.json"], '"laravel/pint"', "--test {files}", "{files}"),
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
        is_set_up = repo.select(*tool.files) or (tool.mention and re.search(tool.mention, settings, re.MULTILINE))
        if is_set_up and repo.select(*tool.paths):
            program, obstacle = _locate(repo, tool.program)
            if tool.fix:
                fix = {"fix": f"{program} {tool.fix}"}
            else:
                fix = {}
            keys = fix | {"verify": program if _knows_its_files(repo, tool) else f"{program} {tool.verify}"}
            yield Proposal(tool.program, f"{tool.program}, with no model", tool.paths, keys, obstacle=obstacle)


def _knows_its_files(repo: Repo, tool: _Tool) -> bool:
    """Arguments would replace the files that mypy's settings name."""
    return tool.program == "mypy" and any(_MYPY_FILES.search(repo.text(path)) for path in _MYPY_SETTINGS)


def test_runners(repo: Repo) -> list[Proposal]:
    found = {tool.program: tool for tool in _TEST_RUNNERS if repo.select(*tool.files) and repo.select(tool.paths[0])}
    if "mvn" in found:
        found.pop("gradle", None)
    if not repo.select("/bin/rails"):
        found.pop("rails", None)
    commands = []
    if "pytest" in found and repo.select("/manage.py") and not _mentions_pytest(repo):
        python, obstacle = _locate(repo, "python" if shutil.which("python") else "python3")
        commands.append(("django", found.pop("pytest").paths, f"{python} manage.py test", obstacle))
    for tool in found.values():
        program, obstacle = _locate(repo, tool.program)
        commands.append((tool.program, tool.paths, f"{program} {tool.verify}".strip(), obstacle))
    commands += _package_script(repo)
    if not commands and re.search(r"^test\s*:", repo.text("Makefile"), re.MULTILINE):
        commands.append(("make", ["*"], "make test", _locate(repo, "make")[1]))
    return [
        _tests(f"{name}-tests" if len(commands) > 1 else "tests", paths, command, obstacle)
        for name, paths, command, obstacle in commands
    ]


def _tests(name: str, paths: Sequence[str], command: str, obstacle: str | None) -> Proposal:
    keys: Keys = {"verify": command}
    return Proposal(name, "The tests must pass", paths, keys, {"uses": "fix-tests", **keys}, obstacle)


def _mentions_pytest(repo: Repo) -> bool:
    files = repo.select("/{pyproject.toml,setup.cfg,tox.ini,requirements*.txt}")
    return bool(repo.select("/pytest.ini", "conftest.py")) or any("pytest" in repo.text(path) for path in files)


def _package_script(repo: Repo) -> Iterator[tuple[str, Sequence[str], str, str | None]]:
    try:
        package: Any = json.loads(repo.text("package.json"))
        script = str(package["scripts"]["test"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    if "no test specified" in script:
        return
    if repo.select("/pnpm-lock.yaml"):
        manager = "pnpm"
    else:
        manager = "npm"
        if repo.select("/yarn.lock"):
            manager = "yarn"
    obstacle = _locate(repo, manager)[1]
    if package.keys() & {"dependencies", "devDependencies"} and not (repo.root / "node_modules").is_dir():
        obstacle = f"run `{manager} install`"
    if re.search(r"--watch(All)?(?![\w=])", script):
        obstacle = "name a test command that doesn't watch"
    # With CI set, Vitest and Create React App run once instead of watching.
    yield manager, [_SCRIPTS, "package.json"], f"CI=true {manager} test", obstacle


def _locate(repo: Repo, program: str) -> tuple[str, str | None]:
    """How the project calls `program`, and what keeps that from working here."""
    is_python = program in _PYTHON_TOOLS or program.startswith("python")
    for lock, runner in _RUNNERS.items():
        if is_python and repo.select(lock) and shutil.which(runner) and program in repo.text(lock[1:]):
            return f"{runner} run {program}", None
    wrapper = _WRAPPERS.get(program)
    if wrapper and shutil.which(repo.root / wrapper):
        return f"./{wrapper}", None if shutil.which("java") else "install Java"
    if program in _RUBY_TOOLS and repo.select("/Gemfile"):
        return f"bundle exec {program}", None if shutil.which("bundle") else "install Bundler and the gems"
    for folder in _LOCAL_FOLDERS:
        if shutil.which(repo.root / folder / program):
            return f"{folder}/{program}", None
    if f'"{program}"' in repo.text("package.json") and program in ("eslint", "prettier"):
        return f"node_modules/.bin/{program}", "install the project's packages"
    if program.startswith(("php", "pint")) and repo.select("/composer.lock") and not (repo.root / "vendor").is_dir():
        return f"vendor/bin/{program}", "run `composer install`"
    return program, None if shutil.which(program) else f"install {program}"
