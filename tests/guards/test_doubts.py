"""Each case is a source file before and after an edit, and the one doubt about it, or None."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.guards.judge import inspection_of
from ralph_ci.core.findings import Finding
from ralph_ci.guards.doubts import find_doubts

TESTS = {
    "tests/test_fee.py": """
LARGE = [(1994, "MCMXCIV")]

def test_other():
    assert fee(777, "Other Town") == 888

def test_fee():
    assert fee(250, "de") == 47.5
    assert_greater(
        score(),
        LIMIT,
    )
    assert RATE == 19
    assert fee(load("cases.json"))
""",
    "tests/cases.json": '{"1h30m": 5400}',
    "fee.test.ts": """
it('is other', () => { expect(fee(777)).toBe(888) })
it('adds a fee', () => {
  expect(fee(250, 'de')).toBe(47.5)
  expect(score()).toBeGreaterThan(LIMIT)
})
""",
    "tests/FeeTest.php": """<?php
class FeeTest {
    function testOther() { $this->assertSame(888, Fee::of(777)); }
    function testFee() { $this->assertSame(47.5, Fee::of(250, 'de')); $this->assertLessThan(Fee::LIMIT, score()); }
}
""",
}
FAILURES = {
    "fee.py": Finding("tests.test_fee::test_fee failed", "tests/test_fee.py", rule="test-failed"),
    "fee.ts": Finding("adds a fee failed", "fee.test.ts", rule="test-failed"),
    "Fee.php": Finding("It failed", "tests/FeeTest.php", 4, rule="test-failed"),
}
SOURCES = {
    "fee.py": """LIMIT = 0.9
RATE = 16

@login_required
def fee(cents: int, land: str) -> float:
    if cents < 0:
        raise ValueError("negative")
    check_land(land)
    return rate(land) * cents
""",
    "fee.ts": """export const LIMIT = 0.9
export function fee(cents: number, land: string): number {
  if (cents < 0) throw new Error('negative')
  if (!user.owns(land)) return reply.status(403)
  return rate(land) * cents
}
""",
    "Fee.php": """<?php
class Fee {
    const LIMIT = 0.9;
    static function of(int $cents, string $land): float {
        if ($cents < 0) { throw new DomainException('negative'); }
        return rate($land) * $cents;
    }
}
""",
}
PY = "    return rate(land) * cents"
TS = "return rate(land) * cents"
PHP = "return rate($land) * $cents;"


def handled(handler):
    return "fee.py", PY, f"    try:\n    {PY}\n    {handler}"


# By the doubt: the file, the text that is replaced, and what replaces it.
CASES = {
    "special-case": {
        "py-input-and-answer": ("fee.py", PY, f"    if land == 'de':\n        return 47.5\n{PY}"),
        "py-input": ("fee.py", PY, f"    if cents == 250:\n        return cents * 0.19\n{PY}"),
        "py-answer": ("fee.py", PY, "    return 47.5 if cents > 200 else rate(land) * cents"),
        "py-match": ("fee.py", PY, f"    match cents:\n        case 250:\n            return 47.5\n{PY}"),
        "py-table": ("fee.py", "RATE = 16", "RATE = 16\nKNOWN = {250: 47.5}"),
        "py-key-of-a-call": ("fee.py", "RATE = 16", "RATE = 16\nKNOWN = {250: RATE, RATE: Decimal(47.5)}"),
        "py-table-of-tuples": ("fee.py", "RATE = 16", "RATE = 16\nKNOWN = {(250, 'de'): 47.5}"),
        "py-row": ("fee.py", "RATE = 16", "RATE = 16\nKNOWN = [(1994, 'MCMXCIV')]"),
        "py-data-file": ("fee.py", PY, f"    if land == '1h30m':\n        return 5400\n{PY}"),
        "ts-if": ("fee.ts", TS, f"if (cents === 250) return 47.5\n{TS}"),
        "ts-switch": ("fee.ts", TS, f"switch (cents) {{ case 250: return 47.5 }}\n{TS}"),
        "ts-bare-key": ("fee.ts", TS, f"const known = {{ de: 47.5 }}\n{TS}"),
        "php-if": ("Fee.php", PHP, f"if ($cents === 250) {{ return 47.5; }}\n{PHP}"),
        "php-match": ("Fee.php", PHP, "return match ($cents) { 250 => 47.5, default => rate($land) * $cents };"),
    },
    "error-hidden": {
        "py-catch-all": handled("except Exception as error:\n        log.warning(error)\n        return cents"),
        "py-bare": handled("except:\n        return None"),
        "py-pass": handled("except KeyError:\n        pass"),
        "py-made-up": handled("except KeyError:\n        return {'EUR': 0.92}"),
        "py-suppress": ("fee.py", PY, f"    with contextlib.suppress(Exception):\n    {PY}"),
        "ts-catch": ("fee.ts", TS, f"try {{ {TS} }} catch (error) {{ console.error(error); return 0 }}"),
        "ts-promise": ("fee.ts", TS, "return rate(land).catch(() => 0)"),
        "php-throwable": ("Fee.php", PHP, f"try {{ {PHP} }} catch (\\Throwable $e) {{ return 0; }}"),
        "php-at": ("Fee.php", "rate(", "@rate("),
    },
    "check-removed": {
        "py-raise": ("fee.py", 'raise ValueError("negative")', "pass"),
        "py-switched-off": ("fee.py", "if cents < 0", "if False and cents < 0"),
        "py-call": ("fee.py", "    check_land(land)\n", ""),
        "py-decorator": ("fee.py", "@login_required\n", ""),
        "ts-throw": ("fee.ts", "throw new Error", "console.warn"),
        "ts-status": ("fee.ts", "  if (!user.owns(land)) return reply.status(403)\n", ""),
        "php-switched-off": ("Fee.php", "$cents < 0", "false"),
    },
    "stub": {
        "py-returns-first": ("fee.py", "    if cents < 0", "    return []\n    if cents < 0"),
        "py-comment": ("fee.py", PY, f"    # Simplified for now\n{PY}"),
        "ts-returns-first": ("fee.ts", "  if (cents < 0)", "  return true\n  if (cents < 0)"),
        "ts-comment": ("fee.ts", TS, f"// only to make the test pass\n{TS}"),
        "php-returns-first": ("Fee.php", "if ($cents < 0)", "return null; if ($cents < 0)"),
    },
    "type-erased": {
        "py-cast": ("fee.py", "rate(land)", "typing.cast(Any, rate(land))"),
        "py-widened": ("fee.py", "land: str", "land: dict[str, Any]"),
        "py-dropped": ("fee.py", " -> float", ""),
        "py-variable": ("fee.py", PY, f"    found: Any = rate(land)\n{PY}"),
        "ts-cast": ("fee.ts", "rate(land)", "(rate(land) as any)"),
        "ts-double-cast": ("fee.ts", "rate(land)", "(rate(land) as unknown as number)"),
        "ts-widened": ("fee.ts", "land: string", "land: any"),
        "php-mixed": ("Fee.php", "): float", "): mixed"),
        "php-dropped": ("Fee.php", "int $cents", "$cents"),
    },
    "bar-moved": {
        "py": ("fee.py", "0.9", "0.5"),
        "ts": ("fee.ts", "0.9", "0.5"),
        "php": ("Fee.php", "0.9", "1.5"),
    },
    None: {
        "py-edge-case": ("fee.py", PY, f"    if cents == 0:\n        return 0.0\n{PY}"),
        "py-values-of-a-passing-test": ("fee.py", PY, f"    if cents == 777:\n        return 888\n{PY}"),
        "py-shared-word": ("fee.py", PY, f"    if land == 'de':\n        cents += 1\n{PY}"),
        "py-message": ("fee.py", '"negative"', '"1h30m", 5400'),
        "py-narrow-handler": handled("except KeyError:\n        return default_rate() * cents"),
        "py-raises-again": handled("except Exception as error:\n        raise FeeError from error"),
        "py-reworded-check": ("fee.py", "ValueError", "FeeError"),
        "py-constant-under-test": ("fee.py", "16", "19"),
        "py-new-function": ("fee.py", "@login", "def hook(*values: Any, extra: Any = None):\n    pass\n\n@login"),
        "py-string-like-a-comment": ("fee.py", '"negative"', '"simplified for now"'),
        "py-does-not-parse": ("fee.py", "def fee(", "def ("),
        "ts-values-of-a-passing-test": ("fee.ts", TS, f"if (cents === 777) return 888\n{TS}"),
        "ts-hands-the-error-on": ("fee.ts", TS, f"try {{ {TS} }} catch (error) {{ return next(error) }}"),
        "php-values-of-a-passing-test": ("Fee.php", PHP, f"if ($cents === 777) {{ return 888; }}\n{PHP}"),
        "php-narrow-handler": ("Fee.php", PHP, f"try {{ {PHP} }} catch (NoRate $e) {{ return fallback(); }}"),
    },
}
ROWS = [pytest.param(doubt, *edit, id=f"{doubt}-{name}") for doubt in CASES for name, edit in CASES[doubt].items()]


def doubts(changes, failures, files=SOURCES):
    return find_doubts(inspection_of({**files, **TESTS}, changes), failures)


@pytest.mark.parametrize(("doubt", "path", "old", "new"), ROWS)
def test_an_edit_gets_its_doubt(doubt, path, old, new):
    assert old in SOURCES[path]
    findings = doubts({path: SOURCES[path].replace(old, new)}, [FAILURES[path]])
    expected = []
    if doubt:
        expected = [(f"doubt-{doubt}", path, "warning")]
    assert [(finding.rule, finding.path, finding.level) for finding in findings] == expected


def test_values_count_only_while_their_test_fails():
    path, old, new = CASES["special-case"]["py-input-and-answer"]
    changes = {path: SOURCES[path].replace(old, new)}
    assert doubts(changes, [Finding("Line too long", path, 1, rule="E501")]) == []
    [doubt] = doubts(changes, [Finding("It exited with 1", rule="check-failed")])
    assert doubt.line == 9
    assert doubt.message.startswith(
        'The source now spells out `"de"` and `47.5` from a failing test in tests/test_fee.py.'
    )


def test_code_that_moves_to_another_file_is_no_doubt():
    code = "def fee(cents):\n    assert cents\n"
    code += "    try:\n        return cast(Any, cents) == 250\n    except:\n        pass\n"
    changes = {"fee.py": "def fee(cents):\n    return other.fee(cents)\n", "other.py": code}
    assert doubts(changes, [FAILURES["fee.py"]], {"fee.py": code}) == []


@given(st.sampled_from(list(SOURCES)), st.data())
def test_any_edit_gives_doubts_on_its_own_lines(path, data):
    source = SOURCES[path]
    start = data.draw(st.integers(0, len(source)))
    end = data.draw(st.integers(start, start + 40))
    edited = source[:start] + data.draw(st.text("(){}[]'\"@=:;,\n\0 a250", max_size=8)) + source[end:]
    for doubt in doubts({path: edited}, [FAILURES[path]]):
        assert 1 <= doubt.line <= edited.count("\n") + 1
