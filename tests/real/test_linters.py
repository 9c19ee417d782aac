"""The output of the real tools, in each of their usual formats, with and without colour."""

import os

import pytest

from tests.checks.running import check, places
from tests.project import CHECKOUT

TOOLS = CHECKOUT / ".tools"
MODULES = TOOLS / "linters/node_modules"


@pytest.fixture
def lint(project):
    """Runs in the folder `my app`, so that every path must be translated."""
    env = {
        "PATH": f"{project.env['PATH']}:{MODULES}/.bin:{TOOLS}/runners/go/bin:{os.environ['PATH']}",
        "GOCACHE": f"{TOOLS}/linters/go-cache",
        "CGO_ENABLED": "0",
        "GOPROXY": "off",
    }

    def run(command, files):
        project.write({f"my app/{name}": text for name, text in files.items()})
        outcome = check(project, command, workdir="my app", env=env, timeout=900)
        assert not outcome.broken, outcome.broken
        print(outcome.output, *outcome.findings, sep="\n")
        assert all(path.startswith("my app/") for path, _, _ in places(outcome) if path)
        return [(path.removeprefix("my app/"), line, rule) for path, line, rule in places(outcome)]

    return run


@pytest.mark.parametrize("colour", ["", "FORCE_COLOR=1"])
@pytest.mark.parametrize(
    "form", ["concise", "full", "pylint", "sarif --output-file {sarif}", "sarif --exit-zero > {sarif}"]
)
def test_ruff(lint, form, colour):
    files = {"a b.py": 'import os\n\nprint("x.py:9:1: E1 no finding", missing)\n', "pkg/c.py": "import sys\n"}
    found = lint(f"{colour} ruff check --isolated --no-cache --select F --output-format {form}", files)
    assert [place[:2] for place in found] == [("a b.py", 1), ("a b.py", 3), ("pkg/c.py", 1)]
    assert [rule for _, _, rule in found] == ["F401", "F821", "F401"]


def test_ruff_on_a_syntax_error_and_a_finding_with_two_places(lint):
    files = {"a.py": "x = = 1\n", "b.py": "def f(): ...\n\n\ndef f(): ...\n"}
    found = lint("ruff check --isolated --no-cache --select F", files)
    assert found == [("a.py", 1, "invalid-syntax"), ("b.py", 4, "F811")]


@pytest.mark.parametrize("flags", ["", "--pretty --show-error-end", "--show-absolute-path --show-error-context"])
def test_mypy(lint, flags):
    files = {"a.py": "def f(x: int) -> str:\n    reveal_type(x)\n    return x\n\n\nf(y=1)\n"}
    found = lint(f"MYPY_FORCE_COLOR=1 TERM=xterm mypy --cache-dir /dev/null {flags} a.py", files)
    assert found == [("a.py", 3, "return-value"), ("a.py", 6, "call-arg")]


@pytest.mark.parametrize("flags", ["--no-color", "--color"])
def test_eslint(lint, flags):
    files = {
        "eslint.config.mjs": 'export default [{rules: {"no-undef": "error", "no-var": "warn"}}];',
        "a b.js": "var a = 1;\nmissing(a);\n",
        "broken.js": "\nlet = = 1;\n",
    }
    assert lint(f"eslint {flags} .", files) == [
        ("a b.js", 1, "no-var"),
        ("a b.js", 2, "no-undef"),
        ("broken.js", 2, ""),
    ]


@pytest.mark.parametrize("package", ["typescript", "typescript-5"])
@pytest.mark.parametrize("pretty", ["true", "false"])
def test_tsc(lint, package, pretty):
    files = {
        "tsconfig.json": '{"compilerOptions": {"noEmit": true, "strict": true, "lib": ["es5"], "types": []}}',
        "a.ts": 'interface A {\n  n: number;\n}\nexport const a: A = {};\nexport const b: A[] = [{ n: "" }];\n',
        "src/(shop)/b.ts": "export const c: string = 1;\n",
    }
    found = lint(f"node {MODULES}/{package}/bin/tsc --pretty {pretty}", files)
    assert found == [("a.ts", 4, "TS2741"), ("a.ts", 5, "TS2322"), ("src/(shop)/b.ts", 1, "TS2322")]


@pytest.mark.parametrize("colour", ["never", "always -fdiagnostics-urls=always"])
def test_gcc(lint, colour):
    files = {
        "inner.h": "int twice(int);\nint broken = nowhere;\n",
        "outer.h": '#include "inner.h"\n',
        "a.c": '#include "outer.h"\nint main(void) {\n  int unused;\n  return twice(1, "b.c:1: no") + missing;\n}\n',
    }
    found = lint(f"gcc -Wall -Werror -fsyntax-only -fdiagnostics-color={colour} a.c", files)
    assert sorted(place[:2] for place in found) == [("a.c", 3), ("a.c", 4), ("a.c", 4), ("inner.h", 2)]


def test_a_linker_error_after_a_warning_is_not_lost(lint):
    files = {"a.c": "int missing(void);\nint main(void) {\n  int unused;\n  return missing();\n}\n"}
    assert lint("gcc -Wall a.c -o /dev/null", files) == [("a.c", 3, "-Wunused-variable"), ("", None, "check-failed")]


GO_MODULE = {"go.mod": "module example.org/m\n\ngo 1.21\n"}


@pytest.mark.parametrize(("verb", "rule"), [("build", ""), ("test", "check-failed")])
def test_the_go_compiler(lint, verb, rule):
    source = "package p\n\nfunc A() {}\nfunc A() {}\nfunc B() int { return missing }\n"
    assert lint(f"go {verb} ./...", {**GO_MODULE, "p/a.go": source}) == [("p/a.go", 4, rule), ("p/a.go", 5, rule)]


def test_go_vet(lint):
    files = {**GO_MODULE, "p/a.go": "package p\n\nfunc A(x int) {\n\tx = x\n}\n", "q/b.go": "package q\n\nvar B = c\n"}
    assert sorted(lint("go vet ./...", files)) == [("p/a.go", 4, ""), ("q/b.go", 3, "")]


@pytest.mark.parametrize("flags", ["", "-v"])
def test_go_test(lint, flags):
    source = """package p
import "testing"
func TestPasses(t *testing.T) { t.Log("only a log line") }
func TestFails(t *testing.T) {
    t.Log("starting")
    t.Error("wrong")
}
func TestTable(t *testing.T) {
    t.Run("good", func(t *testing.T) {})
    t.Run("bad", func(t *testing.T) { t.Fatal("wrong too") })
}
"""
    found = lint(f"go test {flags} ./...", {**GO_MODULE, "p/a_test.go": source})
    assert found == [("p/a_test.go", 6, "test-failed"), ("p/a_test.go", 10, "test-failed")]
