"""With real runners at their most talkative, the prompt for one failing test among 200 is short."""

import re

import pytest

from tests.project import CHECKOUT

PASSING = range(199)
PYTHON = "import httpx\n" + "".join(f"def test_fine_{number}(): pass\n" for number in PASSING)
PYTHON += "def test_the_odd_one(): httpx.Client(trust_env=False).get('nowhere://at.all')\n"
JAVASCRIPT = "".join(f'test("fine_{number}", () => {{}});\n' for number in PASSING)
JAVASCRIPT += 'test("the_odd_one", () => { expect({ total: 4 }).toEqual({ total: 5 }); });\n'
PHP = "<?php\nclass CartTest extends PHPUnit\\Framework\\TestCase {\n"
PHP += "".join(f"function test_fine_{number}() {{ $this->assertTrue(true); }}\n" for number in PASSING)
PHP += "function test_the_odd_one() { $this->assertSame(4, 5); }\n}\n"
RUNNERS = {
    "pytest": ("test_cart.py", PYTHON, "pytest -vv -p no:cacheprovider", "--junitxml {junit}"),
    "vitest": (
        "cart.test.js",
        JAVASCRIPT,
        f"{CHECKOUT}/.tools/runners/node_modules/.bin/vitest run --globals --reporter=verbose",
        "--reporter=junit --outputFile={junit}",
    ),
    "phpunit": ("CartTest.php", PHP, "phpunit --do-not-cache-result --debug CartTest.php", "--log-junit {junit}"),
}


@pytest.mark.parametrize("with_report", [False, True], ids=["output", "junit"])
@pytest.mark.parametrize("runner", RUNNERS)
def test_the_prompt_for_one_failure_among_200_is_under_6_kb(project, runner, with_report):
    name, tests, command, report_flags = RUNNERS[runner]
    if with_report:
        command += f" {report_flags}"
    files = {name: tests, ".gitignore": "node_modules/\n"}
    project.with_subagent(prompt=None, uses="fix-tests", verify=command, files=files, max_rounds=1)
    assert project.run().code == 1
    prompt = re.sub(r"(?s)```diff\n.*?\n```", "", project.prompt(1))
    assert prompt.count("the_odd_one failed: ") == 1
    assert "fine_7" not in prompt
    assert "def handle_request" not in prompt  # the source of a frame in httpx
    assert len(prompt.encode()) < 6_000
