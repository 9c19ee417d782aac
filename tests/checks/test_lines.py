import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.checks.output.lines import read_lines
from ralph_ci.checks.output.places import Places
from ralph_ci.core.check import UNPARSED, CheckRequest
from tests.checks.running import check, failing_with, places

PHPSTAN_TABLE = """\
 2/2 [▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓] 100%

 ------ ---------------------------------------------------
  \x1b[32mLine\x1b[39m   \x1b[32mCart.php\x1b[39m
 ------ ---------------------------------------------------
  7      Parameter #1 $items of method Cart::add() expects
         3 values, 2 given.
         🪪  argument.type
         💡 See a.php:3: for more.
  :120   Undefined variable: $sum
 ------ ---------------------------------------------------

 ------ ------------------------------------------
  Line   src/Sums.php (in context of class Cart)
 ------ ------------------------------------------
         Ignored error pattern was not matched.
 ------ ------------------------------------------

 [ERROR] Found 3 errors
"""
FORMATS = {
    "plain": ("a.txt:3: bad", [("a.txt", 3, "")]),
    "no space": ("./src/a.php:12:Undefined variable [identifier=variable.x]", [("src/a.php", 12, "variable.x")]),
    "colour": ("\x1b[1ma.py\x1b[0m\x1b[36m:\x1b[0m1:8: \x1b[31mF401\x1b[0m [*] unused\r\n", [("a.py", 1, "F401")]),
    "ruff full": (
        'F821 Undefined\n --> a.py:2:1\n  |\n2 | x("b.py:1: no")\n  | ^\n  |\nhelp: Fix\n\nFound 1 error.',
        [("a.py", 2, "F821")],
    ),
    "older ruff": ('a.py:2:1: F821 Undefined\n  |\n2 | "b.py:1: no"\n  | ^ F821\n', [("a.py", 2, "F821")]),
    "notebook": ("a.ipynb:cell 2:3:1: F821 Undefined", [("a.ipynb", 3, "F821")]),
    "rustc": (
        "error[E0308]: mismatched types\n --> a.rs:2:5\n  |\nnote: here\n --> a.rs:1:4\n\n"
        "error: aborting due to 1 previous error",
        [("a.rs", 2, "E0308")],
    ),
    "mypy": (
        'a.py:1: note: Revealed\na.py:2: error: Got "int",\nnot "str"  [arg-type]\na.py:2: note: See\nFound 1 error',
        [("a.py", 2, "arg-type")],
    ),
    "eslint": (
        "\na.js\n  1:1  warning  Unexpected var  no-var\n  2:9  error    Parsing error: Unexpected )\n\n✖ 2 problems",
        [("a.js", 1, "no-var"), ("a.js", 2, "")],
    ),
    "eslint compact": ("a.js: line 4, col 2, Error - Missing semicolon. (semi)", [("a.js", 4, "")]),
    "tsc": ("a.ts(4,14): error TS2322: Wrong.\n  Type 'a' is not 'b'.", [("a.ts", 4, "TS2322")]),
    "tsc pretty": (
        "a.ts:4:14 - error TS2741: Missing.\n\n4 a = {};\n  ~\n\n  a.ts:2:3\n    2 n\n\nFound 1 error in a.ts:4",
        [("a.ts", 4, "TS2741")],
    ),
    "g++": (
        "In file included from a.cc:1:\na.h: In function 'f':\na.cc:5:4:   required from here\n"
        "a.h:2:9: error: no match\na.h:1:6: note: candidate\nmake: *** [Makefile:2: all] Error 1",
        [("a.h", 2, "")],
    ),
    "go": ("# m/p\np/a.go:4:6: A redeclared\n\tp/a.go:3:6: other declaration of A", [("p/a.go", 4, "")]),
    "pyright": ("a.py\n  a.py:3:1 - error: Unknown\n  a.py:4:1 - warning: Odd", [("a.py", 3, ""), ("a.py", 4, "")]),
    "maven": ("[ERROR] src/A.java:[3,5] cannot find symbol", [("src/A.java", 3, "")]),
    "standard": (
        "standard: Use Style\n  a.js:2:9: Extra semicolon.\n  a.js:5:1: Unused.",
        [("a.js", 2, ""), ("a.js", 5, "")],
    ),
    "haml-lint": ("a.haml:3 [W] LineLength: Too long\na.haml:4 [E] Syntax: No", [("a.haml", 3, ""), ("a.haml", 4, "")]),
    "php trait": ("T.php (in context of class App\\A):7:Undefined variable: $x", [("T.php", 7, "")]),
    "pydocstyle": (
        "a.py:1 at module level:\n        D100: Missing\na.py:4 in public function `f`:\n        D103: Missing",
        [("a.py", 1, "D100"), ("a.py", 4, "D103")],
    ),
    "tslint": (
        "ERROR: a.ts:3:5 - Missing semicolon\nERROR: (quotemark) a.ts[4, 1]: Quotes",
        [("a.ts", 3, ""), ("a.ts", 4, "")],
    ),
    "reek": (
        "a.rb -- 2 warnings:\n  [3, 5]:DuplicateMethodCall: A#b calls c\n  a.rb:7: UtilityFunction: A#d is one",
        [("a.rb", 3, "DuplicateMethodCall"), ("a.rb", 7, "UtilityFunction")],
    ),
    "two tools": ("a.js\n  1:1  error  Bad  semi\n\nb.py:2: bad", [("a.js", 1, "semi"), ("b.py", 2, "")]),
}


@pytest.mark.parametrize(("output", "expected"), FORMATS.values(), ids=FORMATS)
def test_formats(project, output, expected):
    assert places(failing_with(project, output)) == expected


def test_phpstans_table(project):
    project.write({"src/Cart.php": "", "src/Sums.php": ""})
    outcome = failing_with(project, PHPSTAN_TABLE)
    assert places(outcome) == [
        ("src/Cart.php", 7, "argument.type"),
        ("src/Cart.php", 120, ""),
        ("src/Sums.php", None, ""),
    ]
    assert outcome.findings[0].message == "Parameter #1 $items of method Cart::add() expects 3 values, 2 given."


def test_an_error_that_stops_mypy_cannot_be_baselined(project):
    project.write({"a.py": "def (\n"})
    last = check(project, "mypy a.py").findings[-1]
    assert (last.path, last.rule) == ("a.py", UNPARSED)


def test_phpstans_own_troubles_cannot_be_baselined(project):
    table = " -- -------------\n     Error\n -- -------------\n     Out of memory\n -- -------------\n"
    assert places(failing_with(project, table)) == [("", None, UNPARSED)]


@pytest.mark.parametrize(
    "output",
    [
        "12:30:45: starting",
        "2026-01-01T10:00:00: error: down",
        "GET http://localhost:8080: refused",
        "127.0.0.1:5432: refused",
        "    at run (src/a.js:3:5)",
        "src/a.py:10: in helper",
        "a.py:3: DeprecationWarning: old",
        "a.c:3:1: note: declared here",
        "a.ts:3:1",
    ],
)
def test_what_is_no_finding(project, output):
    assert places(failing_with(project, output)) == [("", None, UNPARSED)]


def test_paths_are_relative_to_the_root(project):
    project.write({"web/a.js": "", "lib/b c.js": "", "web/deep/only.go": "", "Makefile": ""})
    (project.outside / "link").symlink_to(project.root)
    printed = ["a.js", "../lib/b c.js", f"{project.root}/web/a.js", f"{project.outside}/link/Makefile", "only.go"]
    outcome = failing_with(project, "".join(f"{path}:1: bad\n" for path in printed), workdir="web")
    assert [found.path for found in outcome.findings] == [
        "web/a.js",
        "lib/b c.js",
        "web/a.js",
        "Makefile",
        "web/deep/only.go",
    ]


def test_a_place_outside_the_repository_goes_into_the_message(project):
    [finding] = failing_with(project, f"/usr/include/a.h:3:1: error: used by {project.root}/a.c").findings
    assert (finding.path, finding.message) == ("", "/usr/include/a.h:3: used by a.c")


def test_a_name_that_is_not_utf8(project):
    name = os.fsdecode(b"gr\xf6\xdfe.txt")
    project.write({name: "bad\n"})
    assert places(check(project, "! grep -Hna bad {files}", files=[name])) == [(name, 1, "")]


@pytest.mark.parametrize("flags", ["", "--tb=short --color=yes", "--tb=line", "--tb=no"])
def test_pytest_without_a_report_counts_each_failed_test_once(project, flags):
    tests = """import pytest, calc
def test_passes(): pass
def test_deep():
    print("calc.py:1: only printed")
    calc.divide()
@pytest.mark.parametrize("text", ["a - b"])
def test_values(text):
    assert not text
"""
    project.write({"test_calc.py": tests, "calc.py": "def divide():\n    return 1 / 0\n"})
    outcome = check(project, f"pytest -q -p no:cacheprovider -p no:hypothesispytest {flags}")
    names = [finding.message.partition(" failed: ")[0] for finding in outcome.findings]
    assert sorted(names) == ["test_calc.py::test_deep", "test_calc.py::test_values[a - b]"]
    if "--tb=line" not in flags and "--tb=no" not in flags:
        assert places(outcome) == [("test_calc.py", 5, "test-failed"), ("test_calc.py", 8, "test-failed")]


PIECES = [line for output, _ in FORMATS.values() for line in output.split("\n")] + PHPSTAN_TABLE.split("\n")
PIECES += ["=== FAILURES ===", "___ t ___", "= short test summary info =", "FAILED a.py::t", "--- FAIL: T (0s)", "E  x"]


@given(st.lists(st.sampled_from(PIECES) | st.text(":(), -a1./", max_size=12), max_size=25))
def test_any_mix_of_lines_gives_findings_that_can_be_shown(tmp_path, lines):
    request = CheckRequest(None, None, tmp_path, tmp_path, {}, (), list, tmp_path / "log", str)
    for finding, excerpt in read_lines("\n".join(lines).split("\n"), Places(request), 100).found:
        assert "\n" not in finding.message
        assert "\0" not in excerpt
        assert not finding.path.startswith(("/", "../"))
        assert finding.line is None or finding.line > 0
