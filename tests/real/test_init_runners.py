"""The test commands that `init` writes, with the real runners: each failed test is a finding."""

import json

import pytest
import yaml

from tests.project import CHECKOUT

PACKAGES = CHECKOUT / ".tools/runners/node_modules"
JEST_JUNIT = CHECKOUT / ".tools/init/node_modules"
TESTS = "it('adds', () => {}); it('pays', () => { throw new Error('no') });\n"


@pytest.mark.parametrize(
    ("script", "header"),
    [
        pytest.param("vitest", "import { it } from 'vitest';", id="Vitest"),
        pytest.param("jest", "", id="Jest"),
        pytest.param("mocha --reporter spec a.test.js", "", id="Mocha"),
        pytest.param("node --test a.test.js", "const { it } = require('node:test');", id="Node"),
    ],
)
def test_the_runner_writes_its_report(project, script, header):
    assert JEST_JUNIT.exists(), "run tests/real/install/init.sh and runners.sh"
    package = {"scripts": {"test": script}, "devDependencies": {"jest-junit": "16"}}
    project.commit({"package.json": json.dumps(package), "a.test.js": header + TESTS, ".gitignore": "node_modules\n"})
    project.shell(f"mkdir node_modules; ln -s {PACKAGES}/{{.bin,vitest}} {JEST_JUNIT}/jest-junit node_modules")
    assert "{junit}" in project.ralph("init").stdout
    outcome = project.run("--all")
    (finding,) = outcome.findings("tests", level="error")
    assert "pays" in finding["message"], outcome
    assert finding["rule"] != "check-failed", outcome


def test_a_crash_under_ctest_is_red_and_its_cause_reaches_the_prompt(project):
    cmake = "project(shop C)\nenable_testing()\nadd_executable(t shop.c)\nadd_test(NAME pays COMMAND t)\n"
    crash = "#include <signal.h>\nint main(void) { return raise(SIGSEGV); }\n"
    project.commit({"CMakeLists.txt": cmake, "shop.c": crash, "Makefile": "test:\n\techo demo\n"})
    project.ralph("init")
    config = yaml.safe_load(project.read(".ralph-ci.yml"))
    config["subagents"]["tests"] |= {"uses": "fix-tests", "max_rounds": 1}
    project.configure(config, "answer 1 0")
    outcome = project.run("--all")
    (finding,) = outcome.findings("tests", level="error")
    assert (outcome.code, finding["test"]) == (1, ["pays"])
    assert "SegFault" in project.prompt(1)
    assert project.shell("git status --porcelain") == ""


FLAKE8_SETTINGS = {
    "lists": ('extend_ignore = ["E225", "E231"]\nmax-line-length = 99\ncount = true', ["F401", "F401"]),
    "by file": ('per-file-ignores = ["shop.py:E225,E231,E501", "old/*: F401"]', ["F401"]),
    "comments": ('extend-ignore = """\n# F401 stays\nE225,\nE231, E501\n"""', ["F401", "F401"]),
    "an excluded folder": ('exclude = ["old"]\nselect = "F"', ["F401"]),
    "an absent plugin's": ('docstring-convention = "google"\nselect = "F"', ["F401", "F401"]),
    "how it reports": ('quiet = 1\nexit-zero = true\nselect = "F"', ["F401", "F401"]),
}


@pytest.mark.parametrize(("settings", "rules"), FLAKE8_SETTINGS.values(), ids=FLAKE8_SETTINGS)
def test_flake8_keeps_to_its_settings_in_pyproject(project, settings, rules):
    project.env["PATH"] += f":{CHECKOUT}/.tools/init/venv/bin"
    shop = f"import os\nsizes=[1,2]  # {'long ' * 15}line\n"
    project.commit({"pyproject.toml": f"[tool.flake8]\n{settings}\n", "shop.py": shop, "old/cart.py": "import os\n"})
    project.ralph("init")
    outcome = project.run("--all")
    assert [finding["rule"] for finding in outcome.findings("flake8", level="error")] == rules, outcome
