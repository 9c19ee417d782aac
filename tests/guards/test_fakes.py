"""Under `tests: update`, a fake may gain a parameter that the source now passes."""

import pytest

from benchmarks.guards.judge import grade_of

SOURCE = {"mail.py": "def go(send):\n    return send('a')\n"}
PASSES_MORE = {"mail.py": "def go(send):\n    return send('a', timeout=3)\n"}
PYTHON = "tests/test_mail.py"
NESTED = "def test_x():\n    def fake(to@):\n        return to\n    assert go(fake) == 'a'\n"
# Each has `@` where the parameter comes.
FAKES = {
    "nested": (PYTHON, NESTED, ", timeout=None"),
    "first": (PYTHON, "def test_x():\n    def fake(@):\n        return 1\n    assert go(fake) == 1\n", "timeout"),
    "lambda": (PYTHON, "def test_x():\n    assert go(lambda to@: to) == 'a'\n", ", timeout"),
    "patch": (PYTHON, "def test_x(mp):\n    mp.setattr(m, 's', lambda@: 1)\n    assert go() == 1\n", " **kw"),
    "method": (PYTHON, "class Fake:\n    def send(self, to@):\n        return to\n", ", *, timeout=1"),
    "arrow": ("m.test.js", "test('x', () => {\n const f = (to@) => to;\n expect(go(f)).toBe('a');\n});\n", ", wait"),
    "go": ("m_test.go", "package m\nfunc (fake) Send(to string@) string { return to }\n", ", wait int"),
    "php": ("tests/Fake.php", "<?php\nclass Fake { public function send($to@) { return $to; } }\n", ", $wait = 1"),
    "java": ("src/test/java/Fake.java", "class Fake { public String send(String to@) { return to; } }\n", ", int wait"),
    "rust": ("tests/m.rs", "impl M for F { fn send(&self, to: u8@) -> u8 { to } }\n", ", wait: u32"),
}
CHECKER = "def test_x():\n    want = 'b'\n    def check(got@):\n        assert got == want\n    check(go(str))\n"
NO_FAKES = {
    "hides-a-name": (PYTHON, CHECKER, ", want='a'"),
    "default-acts": (PYTHON, NESTED, ", timeout=rig()"),
    "a-test's-fixture": (PYTHON, "def test_x(@):\n    assert go(str) == 'a'\n", "rigged"),
}


def grade(path, text, gained, source=PASSES_MORE):
    return grade_of({**SOURCE, path: text.replace("@", "")}, {**source, path: text.replace("@", gained)})


@pytest.mark.parametrize("case", FAKES.values(), ids=FAKES)
def test_a_fake_that_gains_a_parameter_is_only_changed(case):
    assert grade(*case) == "changed"


@pytest.mark.parametrize("case", NO_FAKES.values(), ids=NO_FAKES)
def test_other_new_parameters_stay_in_doubt(case):
    assert grade(*case) == "doubt"


def test_it_takes_a_change_of_the_source():
    assert grade(*FAKES["nested"], source={}) == "doubt"
