"""The cross-check with real tools whose installs and builds name the work tree, each in an overlay and in a copy."""

import json
import os
import sysconfig

import pytest

from tests import views
from tests.engine.fees import answer, audit
from tests.project import CHECKOUT

TOOLS = CHECKOUT / ".tools"
PYPROJECT = """\
[project]
name = "fees"
version = "1"

[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.21)
project(fees C)
add_library(fees SHARED fees.c)
enable_testing()
add_executable(small tests/small.c)
target_link_libraries(small fees)
add_test(NAME small COMMAND small)
"""


@pytest.fixture(autouse=True, params=["bubblewrap", "copy"])
def kind(request, project):
    folders = [TOOLS / "bubblewrap/bin", TOOLS / "php/bin", project.env["PATH"], TOOLS / "installers/venv/bin"]
    project.env["PATH"] = os.pathsep.join(map(str, folders))
    views.use(project, request.param)


def raise_the_fee(project, check, files):
    """Cross-checks a change of the fee from 5 to 7 in `files`, and gives the first line."""
    project.write({name: project.read(name).replace("5", "7") for name in files})
    before = views.fingerprint(project.root)
    outcome = audit(project, check=check)
    result = answer(outcome)
    assert (result["judged"], len(result["altered"]), len(result["pinned"])) == (True, 1, 1), outcome
    assert views.fingerprint(project.root) == before
    assert not views.left_behind(project)
    return outcome.report["audit"]["evidence"][0]


@pytest.mark.parametrize("python", [".venv/bin/python", "uv run python"], ids=["editable", "uv run"])
def test_pytest(project, python):
    files = {
        "src/fees/__init__.py": "def fee():\n    return 5\n",
        "tests/test_fees.py": "from fees import fee\n\n\ndef test_small():\n    assert fee() == 5\n",
    }
    project.write({**files, "pyproject.toml": PYPROJECT, ".gitignore": ".venv\n"})
    project.env |= {"UV_OFFLINE": "1"}
    project.shell("uv sync --quiet")
    [packages] = project.root.glob(".venv/lib/*/site-packages")
    (packages / "pytest.pth").write_text(sysconfig.get_path("purelib"))
    project.commit()
    assert "assert 7 == 5" in raise_the_fee(project, f"{python} -m pytest -q --junitxml {{junit}} {{tests}}", files)


def test_vitest_in_an_npm_workspace(project):
    files = {
        "packages/fees/index.js": "export const fee = () => 5;\n",
        "packages/shop/shop.test.js": "import { fee } from 'fees';\ntest('small', () => expect(fee()).toBe(5));\n",
    }
    package = {"version": "1.0.0", "type": "module"}
    manifests = {
        "package.json": {"workspaces": ["packages/*"]},
        "packages/fees/package.json": {"name": "fees", **package},
        "packages/shop/package.json": {"name": "shop", "dependencies": {"fees": "1.0.0"}, **package},
    }
    project.write(
        {**files, **{name: json.dumps(keys) for name, keys in manifests.items()}, ".gitignore": "node_modules"}
    )
    project.shell("npm install --offline --silent --no-audit --no-fund; test -L node_modules/fees")
    project.commit()
    vitest = f"{TOOLS}/runners/node_modules/.bin/vitest run --globals --reporter=junit --outputFile={{junit}} {{tests}}"
    assert "expected 7 to be 5" in raise_the_fee(project, vitest, files)


def test_phpunit_with_composers_autoloader(project):
    files = {
        "src/Fees.php": "<?php namespace Shop;\nclass Fees { static function fee() { return '5'; } }\n",
        "tests/FeesTest.php": "<?php class FeesTest extends PHPUnit\\Framework\\TestCase {\n"
        "    function testSmall() { $this->assertSame('5', Shop\\Fees::fee()); }\n}\n",
    }
    project.write({**files, "composer.json": json.dumps({"autoload": {"psr-4": {"Shop\\": "src/"}}})})
    project.shell("echo vendor > .gitignore; COMPOSER_ALLOW_SUPERUSER=1 composer dump-autoload --quiet --optimize")
    project.commit()
    line = raise_the_fee(project, "phpunit --bootstrap vendor/autoload.php --log-junit {junit} tests", files)
    assert line.endswith("(-'5'; +'7')")


def test_ctest_with_a_build_folder(project):
    files = {
        "fees.c": "int fee(void) { return 5; }\n",
        "tests/small.c": "int fee(void);\nint main(void) { return fee() != 5; }\n",
    }
    project.commit({**files, "CMakeLists.txt": CMAKE, ".gitignore": "build\n"})
    project.shell("cmake -B build; cmake --build build")
    check = "cmake --build build && ctest --test-dir build --output-junit {junit}"
    assert "small failed" in raise_the_fee(project, check, files)
