"""What `init` proposes for each kind of project. The detectors are called directly, with idle programs on PATH."""

import json
import os
import subprocess

import pytest
import yaml

from ralph_ci.core.patterns import Patterns
from ralph_ci.init.config_text import config_text
from ralph_ci.init.detection import detect
from ralph_ci.init.projects import MOST_PROJECTS, whole_repository

A_TEST = "def test_a():\n    pass\n"
A_TEST_CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        self.fail()\n"
VITEST = "--reporter=default --reporter=junit --outputFile.junit={junit} {tests}"
PYTEST = "pytest -q --junitxml {junit} {tests}"


def package(test=None, *dependencies, scripts=None, **more):
    scripts = dict(scripts or {})
    if test:
        scripts["test"] = test
    return json.dumps({"scripts": scripts, "devDependencies": dict.fromkeys(dependencies, "1"), **more})


@pytest.fixture
def detected(tmp_path, monkeypatch):
    def detect_in(files, programs=""):
        """A program with a slash lies in the repository, untracked; any other on PATH."""
        for name, text in files.items():
            (tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "repo" / name).write_text(text)
        for name in programs.split():
            path = tmp_path / "bin" / name
            if "/" in name:
                path = tmp_path / "repo" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("#!/bin/sh\n")
            path.chmod(0o755)
        with monkeypatch.context() as patched:
            patched.setenv("PATH", str(tmp_path / "bin"))
            return detect(whole_repository(tmp_path / "repo", sorted(files)), ())

    return detect_in


def by_name(detection):
    return {proposal.name: proposal for proposal in detection.proposals}


def selected(detection, path):
    return {
        proposal.name
        for proposal in detection.proposals
        if Patterns(proposal.paths).matches(path) and not Patterns(proposal.exclude).matches(path)
    }


MONOREPO = {
    "README.md": "",
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["api"]\n',
    "uv.lock": 'name = "ruff"\nname = "pytest"\n',
    "api/pyproject.toml": '[dependency-groups]\ndev = ["ruff", "pytest>=8"]\n[tool.ruff]\n',
    "api/app.py": "",
    "api/README.md": "",
    "api/tests/test_app.py": A_TEST,
    "api/tests/orders.csv": "",
    "package.json": package("pnpm -r test"),
    "pnpm-workspace.yaml": "",
    "pnpm-lock.yaml": "",
    "web/package.json": package("vitest", "vitest", "@shop/ui", "typescript"),
    "web/biome.json": "{}",
    "web/vitest.config.ts": "",
    "web/tsconfig.json": "{}",
    "web/main.ts": "",
    "packages/ui/package.json": package("vitest", "vitest", name="@shop/ui"),
    "packages/ui/button.ts": "",
    "packages/icons/package.json": package(),
    "packages/icons/star.ts": "",
    "examples/basic/package.json": package("jest", "jest"),
}
MONOREPO_PROGRAMS = "uv pnpm node_modules/.bin/biome"


def test_each_sub_project_gets_its_own_tools_and_folder(detected):
    proposals = detected(MONOREPO, MONOREPO_PROGRAMS).proposals
    assert [(proposal.name, proposal.keys["workdir"], proposal.obstacle) for proposal in proposals] == [
        ("api-ruff", "api", None),
        ("web-biome", "web", None),
        ("api-tests", "api", None),
        ("ui-tests", "packages/ui", None),
        ("web-tests", "web", None),
    ]
    assert proposals[1].keys["verify"].startswith("../node_modules/.bin/biome check")
    assert proposals[2].keys["verify"] == [f"uv run {PYTEST}"]
    assert proposals[4].keys["verify"] == [f"CI=true pnpm test {VITEST}"]


@pytest.mark.parametrize(
    ("path", "names"),
    [
        pytest.param("api/app.py", {"api-ruff", "api-tests"}, id="source"),
        pytest.param("api/pyproject.toml", {"api-tests"}, id="manifest"),
        pytest.param("api/poetry.lock", {"api-tests"}, id="a lock file yet to come"),
        pytest.param("uv.lock", {"api-tests"}, id="a workspace's lock file"),
        pytest.param("pnpm-lock.yaml", {"ui-tests", "web-tests"}, id="a lock file of several"),
        pytest.param("web/tsconfig.json", {"web-tests"}, id="settings"),
        pytest.param("api/tests/orders.csv", {"api-tests"}, id="test data"),
        pytest.param("packages/ui/button.ts", {"ui-tests", "web-tests"}, id="a package that another uses"),
        pytest.param("api/README.md", set(), id="prose"),
    ],
)
def test_what_selects_a_sub_projects_tests(detected, path, names):
    assert selected(detected(MONOREPO, MONOREPO_PROGRAMS), path) == names


def test_it_says_what_it_left_out(detected):
    left_out = detected(MONOREPO, MONOREPO_PROGRAMS).left_out
    assert [what for what, _why in left_out] == ["examples/basic", "tests for packages/icons", "tsc"]


def test_the_root_leaves_to_a_sub_project_what_that_checks_itself(detected):
    own = {"pyproject.toml": "[tool.ruff]\n", "test_a.py": A_TEST}
    files = {**own, **{f"[a] b/{name}": text for name, text in own.items()}, "lib/setup.py": ""}
    detection = detected(files, "ruff pytest")
    assert selected(detection, "[a] b/x.py") == {"a-b-ruff", "a-b-tests"}
    assert selected(detection, "lib/x.py") == {"ruff", "tests"}
    assert yaml.safe_load(config_text(detection.proposals, None))["subagents"]["a-b-tests"]["workdir"] == "[a] b"


def test_folders_of_one_name_get_different_names_and_their_number_is_bounded(detected):
    files = {}
    for number in range(MOST_PROJECTS + 1):
        files |= {f"p{number:03}/api/setup.py": "", f"p{number:03}/api/test_a.py": A_TEST}
    detection = detected(files, "pytest")
    assert list(by_name(detection))[:2] == ["p000-api-tests", "p001-api-tests"]
    assert detection.left_out[0].what == "p099/api, p100/api"


def node_case(script, command, *dependencies, id, lock="package-lock.json", manager="npm", scripts=None):
    files = {"package.json": package(script, *dependencies, scripts=scripts), lock: ""}
    return pytest.param(files, f"{manager} node_modules/.bin/x", command, id=id)


def uv_case(pyproject, flags, id):
    files = {"uv.lock": "", "pyproject.toml": pyproject, "test_a.py": A_TEST}
    return pytest.param(files, "uv", [f"uv run {flags}{PYTEST}"], id=id)


@pytest.mark.parametrize(
    ("files", "programs", "commands"),
    [
        node_case("tsc && vitest run", [f"CI=true npm test -- {VITEST}"], id="npm"),
        node_case("vitest", [f"CI=true yarn test {VITEST}"], lock="yarn.lock", manager="yarn", id="yarn"),
        node_case("vitest", [f"CI=true bun run test {VITEST}"], lock="bun.lock", manager="bun", id="bun"),
        node_case("vitest && eslint .", ["CI=true npm test"], id="flags would reach another program"),
        node_case("jest", ["CI=true npm test"], "jest", id="Jest without its reporter"),
        node_case(
            "npm run lint && npm run unit",
            ["CI=true npm run lint", f"CI=true npm run unit -- {VITEST}"],
            scripts={"lint": "eslint .", "unit": "vitest"},
            id="a chain of scripts",
        ),
        uv_case('[project.optional-dependencies]\nqa = ["pytest"]', "--extra qa ", id="uv with an extra"),
        uv_case('[dependency-groups]\nqa = ["pytest"]', "--group qa ", id="uv with a group"),
        uv_case('[dependency-groups]\nqa = ["pytest"]\n[tool.uv]\ndefault-groups = ["qa"]', "", id="a default group"),
        pytest.param(
            {"poetry.lock": 'name = "pytest"', "test_a.py": A_TEST}, "poetry uv", [f"poetry run {PYTEST}"], id="Poetry"
        ),
        pytest.param({"tests.py": A_TEST_CASE}, "python3", ["python3 -m unittest"], id="unittest alone"),
        pytest.param({"manage.py": "", "shop/tests.py": A_TEST_CASE}, "python", ["python manage.py test"], id="Django"),
        pytest.param(
            {"a.php": "", "build/unit.xml": "<phpunit bootstrap='x'/>"},
            "vendor/bin/phpunit",
            ["vendor/bin/phpunit --log-junit {junit} --configuration=build/unit.xml"],
            id="PHPUnit's file under another name",
        ),
        pytest.param({"go.mod": "", "a.go": ""}, "go gotestsum", ["gotestsum --junitfile {junit} ./..."], id="Go"),
        pytest.param(
            {"Cargo.toml": "[workspace]", "a/Cargo.toml": "", "a/lib.rs": ""},
            "cargo",
            ["cargo test --workspace"],
            id="a Cargo workspace",
        ),
        pytest.param({"Makefile": "test:\n"}, "make", ["make test"], id="make"),
    ],
)
def test_the_test_command(detected, files, programs, commands):
    tests = by_name(detected(files, programs))["tests"]
    assert tests.keys["verify"] == commands
    assert tests.obstacle is None


@pytest.mark.parametrize(
    ("files", "programs", "obstacle"),
    [
        pytest.param({"package.json": package("jest", "jest")}, "npm", "run `npm install`", id="no packages"),
        pytest.param({"package.json": package("x"), "pnpm-lock.yaml": ""}, "npm", "install pnpm", id="no manager"),
        pytest.param({"package.json": package("playwright test")}, "npm", "browsers", id="needs a browser"),
        pytest.param({"package.json": package("jest --watch")}, "npm", "doesn't watch", id="never ends"),
        pytest.param({"tests/test_a.py": A_TEST_CASE}, "python", "install pytest", id="unittest would find nothing"),
    ],
)
def test_what_would_not_start_is_a_comment(detected, files, programs, obstacle):
    assert obstacle in by_name(detected(files, programs))["tests"].obstacle


@pytest.mark.parametrize("text", ["", "[]", "{", '{"scripts": 1, "devDependencies": []}', "project = 1\ntool = [1]"])
def test_a_broken_manifest_is_passed_over(detected, text):
    files = {"a/package.json": text, "a/pyproject.toml": text, "a/uv.lock": text, "a/test_a.py": A_TEST}
    assert list(by_name(detected(files, "uv pytest"))) == ["a-tests"]


def test_a_file_named_tests_py_is_run(project):
    project.commit({"tests.py": A_TEST_CASE, "test.py": "raise SystemExit('a script')\n"})
    assert "ready" not in project.ralph("init").stdout
    assert project.run("--all").findings("tests", path="tests.py")


def test_mavens_fresh_reports_are_gathered_and_its_exit_code_stays(project):
    failed = '<testsuite><testcase classname="A" name="{}"><failure message="no"/></testcase></testsuite>'
    reports = "core/target/surefire-reports"
    maven = f"#!/bin/sh\nsleep 0.05; echo '{failed.format('fresh')}' > {reports}/TEST-A.xml; exit 1\n"
    project.write({"mvnw": maven, f"{reports}/TEST-Old.xml": failed.format("stale"), ".gitignore": "target/\n"})
    (project.root / "mvnw").chmod(0o755)
    os.symlink("/bin/true", project.outside / "java")
    project.env["PATH"] += f":{project.outside}"
    project.commit({"pom.xml": "", "core/pom.xml": "", "core/src/A.java": ""})
    project.ralph("init")
    (finding,) = project.run("--all").findings("tests", level="error")
    assert "fresh" in finding["message"]
    command = yaml.safe_load(project.read(".ralph-ci.yml"))["subagents"]["tests"]["verify"]
    command = command.replace("{junit}", str(project.outside / "reports"))
    assert subprocess.run(["bash", "-ec", command], cwd=project.root).returncode == 1


def test_a_slow_suite_is_kept_out_of_the_stop_hook(detected):
    proposals = detected({"Cargo.toml": "", "a.rs": "", "test_a.py": A_TEST}, "cargo pytest").proposals
    quick, slow = yaml.safe_load(config_text(proposals, None))["rules"]
    assert "when" not in quick
    assert "pr" in slow["when"]
    assert "stop" not in slow["when"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        pytest.param({}, "YOUR-SERVER --port 8000", id="no Makefile"),
        pytest.param({"Makefile": "build:\n"}, "YOUR-SERVER --port 8000", id="no such target"),
        pytest.param({"Makefile": "serve:\n"}, "make serve", id="a target"),
    ],
)
def test_make_is_named_only_for_a_target_that_exists(detected, files, command):
    assert by_name(detected({"a.twig": "", **files}))["screens"].keys["service"]["run"] == command


def test_no_translation_is_the_source_where_the_keys_are_the_text(detected):
    files = {"lang/ar.json": '{"Log in": "دخول", "Log out": "خروج"}', "lang/de.json": '{"Log in": "Anmelden"}'}
    translations = by_name(detected(files))["translations"]
    assert translations.keys["verify"]["source"] == ["lang/en.json"]
    assert "write lang/en.json" in translations.obstacle


def test_xliff_without_english_is_its_own_source(detected):
    unit = '<xliff><file><body><trans-unit id="a"><source>Log in</source><target>x</target></trans-unit></body></file></xliff>'  # noqa: E501
    files = {"translations/messages.ar.xlf": unit, "translations/messages.de.xlf": unit}
    assert "source" not in by_name(detected(files))["translations"].keys["verify"]


def test_ctest_comes_before_a_makefiles_target(detected):
    cmake = 'option(SHOP_BUILD_TESTS "Build them" OFF)\noption(SHOP_FUZZ "Fuzz" OFF)\nadd_subdirectory(tests)\n'
    files = {"CMakeLists.txt": cmake, "tests/CMakeLists.txt": "ENABLE_TESTING()\n", "shop.c": "", "Makefile": "test:\n"}
    detection = detected(files, "cmake ctest make")
    tests = by_name(detection)["tests"]
    build, ctest = tests.keys["verify"]
    assert "-B build/ralph-ci -DSHOP_BUILD_TESTS=ON && cmake --build" in build
    assert ctest.endswith("--no-tests=error --output-junit {junit}")
    assert "make test" in tests.notes[0]
    assert selected(detection, "shop.c") == selected(detection, "tests/CMakeLists.txt") == {"tests"}


def test_cmake_without_tests_leaves_the_makefiles_target(detected):
    detection = detected({"CMakeLists.txt": "# enable_testing()\n", "shop.c": "", "Makefile": "test:\n"}, "cmake make")
    assert by_name(detection)["tests"].keys["verify"] == ["make test"]


@pytest.mark.parametrize(
    ("dependency", "command"),
    [
        ("flake8", "flake8 --max-line-length=99 '--extend-ignore=E203 W503' --count {files}"),
        ("Flake8-pyproject", "flake8 {files}"),
        ("pyproject-flake8", "pflake8 {files}"),
    ],
    ids=["no-plugin", "plugin", "wrapper"],
)
def test_flake8_gets_its_settings_from_pyproject(detected, dependency, command):
    settings = '[tool.flake8]\nmax-line-length = 99\nextend_ignore = ["E203", "W503"]\ncount = true\n'
    files = {"pyproject.toml": f'[dependency-groups]\ndev = ["{dependency}"]\n{settings}', "shop.py": ""}
    assert by_name(detected(files, "flake8 pflake8"))["flake8"].keys["verify"] == command
