"""Real runners whose tests share names: a baseline forgives the one that it recorded, and no other."""

from typing import NamedTuple

import pytest

from ralph_ci.memory.baseline import Baseline
from tests.checks.running import check
from tests.project import CHECKOUT

TOOLS = CHECKOUT / ".tools/reporters"
# Each test fails where `$BROKEN` has its letter, and always in the same words.
PROBE = "const probe = (letter) => { if (process.env.BROKEN.includes(letter)) throw new Error('wrong') };\n"


class Suite(NamedTuple):
    command: str
    junit_flags: str
    files: dict[str, str]
    letters: str


def described(imports, todo):
    return {
        "cart.test.mjs": f"""{imports}\n{PROBE}
            describe('cart', () => {{ describe('empty', () => {{ test('adds', () => probe('a')) }}) }});
            describe('order', () => {{ describe('empty', () => {{ test('adds', () => probe('b')) }}) }});
            test('adds', () => probe('c'));
            describe('later', () => {{ {todo} }});""",
        "order.test.mjs": f"{imports}\n{PROBE}test('adds', () => probe('d'));",
    }


NODE = Suite(
    "node --test --test-reporter=spec --test-reporter-destination=stdout",
    "--test-reporter=junit --test-reporter-destination={junit}",
    described("import {describe, test} from 'node:test';", "test('rounds', {todo: true}, () => probe(''))"),
    "abcd",
)
SUBTESTS_OF_NODE = f"""import {{test}} from 'node:test';\n{PROBE}
    test('cart', async (t) => {{ await t.test('adds', () => probe('a')) }});
    test('order', async (t) => {{ await t.test('adds', () => probe('b')); probe('c') }});"""
MIXED_OF_NODE = f"""import {{after, describe, test}} from 'node:test';\n{PROBE}
    test('cart', async (t) => {{ await t.test('adds', () => probe('a')); probe('c') }});
    describe('order', () => {{ after(() => probe('h')); test('adds', () => probe('b')) }});
    test('stock', async (t) => {{ await t.test('adds', () => {{}}); probe('d') }});"""
PLAYWRIGHT = Suite(
    "PLAYWRIGHT_JUNIT_OUTPUT_FILE={junit} playwright test --workers=1",
    "--reporter=list,junit",
    {
        "playwright.config.js": "module.exports = {projects: [{name: 'a'}, {name: 'b'}]};",
        "cart.spec.js": f"""const {{test}} = require('@playwright/test');\n{PROBE}
            test('adds', ({{}}, info) => probe(info.project.name));
            test.fail('rounds', () => probe(''));""",
    },
    "ab",
)
BUN = Suite(
    "bun test --todo",
    "--reporter=junit --reporter-outfile={junit}",
    described("import {describe, test} from 'bun:test';", "test.todo('rounds', () => probe(''))"),
    "abcd",
)
DENO = Suite(
    "deno test --no-check --allow-env",
    "--junit-path={junit}",
    {
        "cart.test.js": f"""{PROBE}Deno.test('adds', () => probe('a'));
            Deno.test('cart', async (t) => {{ await t.step('adds', () => probe('b')) }});""",
        "order.test.js": f"{PROBE}Deno.test('adds', () => probe('c'));",
    },
    "abc",
)
SUBTESTS_OF_PYTEST = """import os, unittest, pytest
def probe(letter):
    if letter in os.environ["BROKEN"]:
        raise ValueError("wrong")
def test_adds(subtests):
    with subtests.test("later"):
        pytest.skip("todo")
    for letter in "ab":
        with subtests.test(letter):
            probe(letter)
    probe("c")
class Cart(unittest.TestCase):
    def test_adds(self):
        with self.subTest(letter="d"):
            probe("d")
"""
PYTEST = Suite(
    f"PYTHONPATH={TOOLS}/pytest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q -p no:cacheprovider",
    "--junitxml {junit}",
    {"test_cart.py": SUBTESTS_OF_PYTEST},
    "abcd",
)
WITH_REPORT = {
    "node": NODE,
    "node-subtests": NODE._replace(files={"cart.test.mjs": SUBTESTS_OF_NODE}, letters="abc"),
    "node-mixed": NODE._replace(files={"cart.test.mjs": MIXED_OF_NODE}, letters="abcd"),
    "node-mixed-silent": Suite("node --test", NODE.junit_flags, {"cart.test.mjs": MIXED_OF_NODE}, "abd"),
    "playwright": PLAYWRIGHT,
    "bun": BUN,
    "deno": DENO,
    "pytest": PYTEST,
}
WAYS = {f"{name}-junit": suite for name, suite in WITH_REPORT.items()}
WAYS |= {name: WITH_REPORT[name]._replace(junit_flags="") for name in ("bun", "deno", "pytest")}


@pytest.mark.parametrize("suite", WAYS.values(), ids=WAYS)
def test_an_old_failure_excuses_itself_and_no_namesake(project, suite):
    project.write({".gitignore": "test-results/\n", **suite.files})
    env = {
        "PATH": f"{TOOLS}/base/bin:{TOOLS}/node_modules/.bin:{project.env['PATH']}",
        "NODE_PATH": f"{TOOLS}/node_modules",
        "DENO_NO_UPDATE_CHECK": "1",
        "DO_NOT_TRACK": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def run(broken):
        outcome = check(project, f"{suite.command} {suite.junit_flags}", env={**env, "BROKEN": broken})
        assert not outcome.broken, outcome.broken
        return outcome

    assert run("").findings == ()
    old = run("a")
    assert [finding.rule for finding in old.findings] == ["test-failed"], old.output
    baseline = Baseline(None).renewed({("s", "c"): old})
    assert baseline.forgive("s", "c", run("a")).open_failures == 0
    for letter in suite.letters[1:]:
        for broken in (letter, f"a{letter}"):
            assert baseline.forgive("s", "c", run(broken)).open_failures > 0, broken
    both = run("ab")
    assert Baseline(None).renewed({("s", "c"): both}).forgive("s", "c", both).open_failures == 0, both.output


@pytest.mark.parametrize("hidden", ["c", "h"], ids=["a parent's own failure", "a suite's hook"])
def test_a_failure_that_node_only_prints_is_not_forgiven(project, hidden):
    project.write({"cart.test.mjs": MIXED_OF_NODE})
    env = {"PATH": f"{TOOLS}/base/bin:{project.env['PATH']}", "BROKEN": f"a{hidden}"}
    outcome = check(project, f"{NODE.command} {NODE.junit_flags}", env=env)
    assert [finding.rule for finding in outcome.findings] == ["test-failed", "check-failed"], outcome.output
