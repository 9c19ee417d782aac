"""The test commands that `init` writes for JavaScript, with the real runners: each failed test is a finding."""

import json

import pytest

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
