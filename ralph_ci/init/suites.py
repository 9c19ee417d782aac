"""The tests that a project has, and the command that runs them, with `{junit}` where the runner can write it."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Callable, Iterator

from ralph_ci.init.node_suites import node_suites
from ralph_ci.init.programs import locate, python_dependencies
from ralph_ci.init.projects import CMAKE, DART, GO, JAVA, JAVASCRIPT, PHP, PYTHON, RUBY, RUST, Folder, Project
from ralph_ci.init.proposal import ShellCommand, Suite

_PYTEST_FINDS = ("test_*.py", "*_test.py")
_ONLY_UNITTEST_FINDS = ("test.py", "tests.py", "tests_*.py")
_HOLDS_A_TEST = re.compile(r"^\s*(async )?def test", re.MULTILINE)
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml")
_PHPUNIT_FINDS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
_MOST_XML_FILES = 200
_ENABLES_CTEST = re.compile(r"^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))", re.IGNORECASE | re.MULTILINE)
_TESTS_OPTION_OFF = re.compile(r'(?im)^\s*option\s*\(\s*((?:\w+_)?TEST(?:S|ING)?)\s+"[^"]*"\s*(?:OFF\s*)?\)')
# A folder of its own leaves the user's build as it is.
_CMAKE_BUILD = "build/ralph-ci"
# Maven and Gradle write their reports to a folder in each module. This gathers the fresh ones, however they exit.
_GATHER_REPORTS = "mkdir {junit}; trap 'find . -path \"*/FOLDER/*.xml\" -newer {junit} -exec cp {} {junit} \\;' EXIT; "


def suites_of(project: Project) -> list[Suite]:
    if not project.select(project.toolchain.sources) and project.toolchain is not JAVASCRIPT:
        return []
    return list(_FINDERS[project.toolchain.name](project))


def has_make_target(repo: Folder, target: str) -> bool:
    makefiles = "\n".join(map(repo.text, ("GNUmakefile", "makefile", "Makefile")))
    return re.search(rf"^{target}\s*:(?!=)", makefiles, re.MULTILINE) is not None


def _python_suites(project: Project) -> Iterator[Suite]:
    usual = project.select(*_PYTEST_FINDS)
    unusual = [path for path in project.select(*_ONLY_UNITTEST_FINDS) if _HOLDS_A_TEST.search(project.text(path))]
    has_pytest_files = bool(project.select("/pytest.ini", "conftest.py"))
    if not (usual or unusual or has_pytest_files):
        return
    settings = "\n".join(above.text(name) for above in project.upwards() for name in _PYTEST_SETTINGS)
    names_pytest = has_pytest_files or "pytest" in settings or "pytest" in python_dependencies(project)
    python = locate(project, "python")
    if project.select("/manage.py") and not names_pytest:
        note = "Django's runner writes no JUnit report. With pytest-django, use `pytest -q --junitxml {junit}`."
        yield Suite("django", [python.with_arguments("manage.py test").with_note(note)])
        return

    pytest = locate(project, "pytest").with_arguments("-q --junitxml {junit}")
    if unusual and "python_files" not in settings:
        names = sorted({posixpath.basename(path) for path in unusual})
        patterns = " ".join([*_PYTEST_FINDS, *names])
        pytest = pytest.with_arguments(f"-o {shlex.quote(f'python_files={patterns}')}")
    if pytest.obstacle and not names_pytest and _unittest_finds_all(project, [*usual, *unusual]):
        note = f"unittest writes no JUnit report. With pytest installed, use `{pytest.text}`."
        yield Suite("unittest", [python.with_arguments("-m unittest").with_note(note)])
    else:
        yield Suite("pytest", [pytest.with_arguments("{tests}")])


def _unittest_finds_all(project: Project, test_files: list[str]) -> bool:
    """unittest passes in silence over plain functions, other names, and folders that are no packages."""
    for path in test_files:
        folder, name = posixpath.split(path)
        text = project.text(path)
        if not name.startswith("test") or "TestCase" not in text or re.search(r"^def test", text, re.MULTILINE):
            return False
        while folder:
            if f"{folder}/__init__.py" not in project.files:
                return False
            folder = posixpath.dirname(folder)
    return True


def _php_suites(project: Project) -> Iterator[Suite]:
    settings = phpunit_settings(project)
    if settings is None:
        return
    runner = "pest" if "pestphp/pest" in project.table("composer.json", "require-dev") else "phpunit"
    command = locate(project, runner).with_arguments("--log-junit {junit}")
    if settings not in _PHPUNIT_FINDS:
        command = command.with_arguments(shlex.quote(f"--configuration={settings}"))
    yield Suite(runner, [command])


def phpunit_settings(project: Project) -> str | None:
    """PHPUnit's XML file, under whatever name, in the project's folder or up to two below."""
    for name in _PHPUNIT_FINDS:
        if name in project.files:
            return name
    candidates = [path for path in project.select("*.xml", "*.xml.*") if path.count("/") <= 2]
    candidates.sort(key=lambda path: ("phpunit" not in path, path.count("/")))
    for path in candidates[:_MOST_XML_FILES]:
        if re.search(r"<phpunit[\s/>]", project.text(path)):
            return path
    return None


def _go_suites(project: Project) -> Iterator[Suite]:
    if not project.select("/go.mod"):
        return
    if shutil.which("gotestsum") and shutil.which("go"):
        yield Suite("go", [ShellCommand("gotestsum --junitfile {junit} ./...")])
    else:
        yield Suite("go", [locate(project, "go").with_arguments("test ./...")])


def _rust_suites(project: Project) -> Iterator[Suite]:
    if not project.select("/Cargo.toml"):
        return
    command = locate(project, "cargo").with_arguments("test")
    if "workspace" in project.table("Cargo.toml"):
        command = command.with_arguments("--workspace")
    yield Suite("cargo", [command], slow=True)


def _ruby_suites(project: Project) -> Iterator[Suite]:
    if project.select("/.rspec", "/spec/**/*_spec.rb"):
        rspec = locate(project, "rspec")
        with_report = rspec.with_arguments("--format progress --format RspecJunitFormatter --out {junit}")
        if "rspec_junit_formatter" in project.text("Gemfile") + project.text("Gemfile.lock"):
            yield Suite("rspec", [with_report])
        else:
            note = f"To have each test counted, add the gem rspec_junit_formatter and use `{with_report.text}`."
            yield Suite("rspec", [rspec.with_note(note)])
    if project.select("/test/test_helper.rb") and project.select("/bin/rails"):
        yield Suite("rails", [locate(project, "rails").with_arguments("test")], slow=True)


def _java_suites(project: Project) -> Iterator[Suite]:
    if project.select("/pom.xml"):
        maven = locate(project, "mvn").with_arguments("--batch-mode test")
        yield Suite("mvn", [_gathering_reports(maven, "surefire-reports")], slow=True)
    elif project.select("/{build,settings}.gradle{,.kts}"):
        # Without `cleanTest`, tests that are up to date would write no report.
        gradle = locate(project, "gradle").with_arguments("cleanTest test")
        yield Suite("gradle", [_gathering_reports(gradle, "test-results")], slow=True)


def _gathering_reports(command: ShellCommand, folder: str) -> ShellCommand:
    return command._replace(text=_GATHER_REPORTS.replace("FOLDER", folder) + command.text)


def _dart_suites(project: Project) -> Iterator[Suite]:
    if not project.select("/test/**/*_test.dart"):
        return
    runner = "dart" if project.select("/pubspec.yaml") and "flutter" not in project.text("pubspec.yaml") else "flutter"
    yield Suite(runner, [locate(project, runner).with_arguments("test")], slow=True)


def _cmake_suites(project: Project) -> Iterator[Suite]:
    scripts = project.select(CMAKE.dependencies) if project.select("/CMakeLists.txt") else []
    if not any(_ENABLES_CTEST.search(project.text(path)) for path in scripts):
        return
    options = dict.fromkeys(_TESTS_OPTION_OFF.findall(project.text("CMakeLists.txt")))
    steps = [
        f"-E make_directory {_CMAKE_BUILD}",
        f"echo '*' > {_CMAKE_BUILD}/.gitignore",
        " ".join([f"cmake -S . -B {_CMAKE_BUILD}", *(f"-D{option}=ON" for option in options)]),
        f"cmake --build {_CMAKE_BUILD}",
    ]
    build = locate(project, "cmake").with_arguments(" && ".join(steps))
    arguments = f"--test-dir {_CMAKE_BUILD} --output-on-failure --no-tests=error --output-junit {{junit}}"
    ctest = locate(project, "ctest").with_arguments(arguments)
    if has_make_target(project, "test"):
        ctest = ctest.with_note("The Makefile has a target `test` too. Add `make test` if it runs other tests.")
    yield Suite("ctest", [build, ctest], slow=True)


_FINDERS: dict[str, Callable[[Project], Iterator[Suite]]] = {
    PYTHON.name: _python_suites,
    JAVASCRIPT.name: node_suites,
    PHP.name: _php_suites,
    GO.name: _go_suites,
    RUST.name: _rust_suites,
    RUBY.name: _ruby_suites,
    JAVA.name: _java_suites,
    DART.name: _dart_suites,
    CMAKE.name: _cmake_suites,
}
