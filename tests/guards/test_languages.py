"""Each language's conventions hold for its own files, and a new language is one module and one line."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ralph_ci
from benchmarks.guards.judge import grade_of, judge
from ralph_ci.core.patterns import Patterns
from ralph_ci.guards.naming import is_test

CHECKOUT = Path(ralph_ci.__file__).parent.parent


def output_of(program, folder=CHECKOUT):
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


SUITES = {
    "window.test.ts": ("test('a', () => { expect(f(1)).toBe(2) })\n", "test('b', () => { expect(g()).toBe('x') })\n"),
    "test_window.py": ("def test_a():\n    assert f(1) == 2\n", "def test_b():\n    assert g() == 'x'\n"),
    "window_test.go": ("package a\nfunc TestA(t *T) { f(t, 1) }\n", 'func TestB(t *T) { g(t, "x") }\n'),
    "WindowTest.php": (
        "<?php\nit('a', fn () => expect(f(1))->toBe(2));\n",
        "it('b', fn () => expect(g())->toBe(0));\n",
    ),
}


@pytest.mark.parametrize("name", SUITES)
def test_a_test_under_src_main_is_guarded(name):
    kept, lost = SUITES[name]
    path = f"src/main/{name}"
    assert grade_of({path: kept + lost}, {path: kept}) == "weakened"


def test_only_mavens_source_folder_holds_no_tests():
    assert not is_test("src/main/java/SpeedTest.java", Patterns())
    assert not is_test("app/src/main/java/SpeedTest.java", Patterns())
    assert is_test("websrc/main/SpeedTest.java", Patterns())


TSCONFIGS = {
    "line comment": '{"compilerOptions": {"target": "es5", "strict": true, // keep on\n}}',
    "block comment": '{"compilerOptions": {"target": "es5", "strict": true, /* keep on */ }, /* end */ }',
    "marks in a string": '{"compilerOptions": {"target": "es5", "outDir": "a//b,]", "strict": true,}}',
}


@pytest.mark.parametrize("before", TSCONFIGS.values(), ids=TSCONFIGS)
def test_a_comment_may_follow_a_trailing_comma(before):
    assert judge({"tsconfig.json": before}, {"tsconfig.json": before.replace("es5", "es2022")}) == []
    (finding,) = judge({"tsconfig.json": before}, {"tsconfig.json": before.replace("true", "false")})
    assert "(`strict`)" in finding.message


READS = {
    "default import": ("src/a.js", "", 'import sums from "../tests/sums.json"\n', ["reads-tests"]),
    "embedded": ("a.go", "package a\n", "//go:embed tests/sums.json\nvar sums string\n", ["reads-tests"]),
    "below a test module's name": (
        "src/lib.rs",
        "#[cfg(test)]\nmod checks;\n",
        'const SUMS: &str = include_str!("../tests/sums.json");\n',
        ["reads-tests"],
    ),
    "in a helper of inline tests": (
        "src/lib.rs",
        "fn a() {}\n",
        '#[cfg(test)]\nfn sums() -> &str {\n    include_str!("../tests/sums.json")\n}\n',
        [],
    ),
}


@pytest.mark.parametrize(("path", "before", "added", "rules"), READS.values(), ids=READS)
def test_source_reads_the_tests_in_its_own_languages_way(path, before, added, rules):
    findings = judge({path: before, "tests/sums.json": "[]"}, {path: before + added})
    assert [finding.rule for finding in findings] == rules


def test_a_path_is_known_for_a_test_without_a_grammar_or_another_language():
    program = (
        "import sys; from ralph_ci.languages import EXTENSIONS, all_languages, language_of\n"
        "print(language_of('a_test.go').has_test_name('a_test.go'))\n"
        "print([name for name in EXTENSIONS if f'ralph_ci.languages.{name}' in sys.modules])\n"
        "all_languages(); print([name for name in sys.modules if 'tree_sitter' in name])"
    )
    assert output_of(program) == ["True", "['go']", "[]"]


# JavaScript's grammar stands in for one of its own.
NEW_LANGUAGE = """
from ralph_ci.core.regex import regex
from ralph_ci.languages.javascript.file import File
from ralph_ci.languages.language import Directives, Language

class Toy(Language):
    test_names = regex(r"check-.*[.]toy")
    assertions = regex("demand")
    skips = regex("later")
    settings_files = "toy.conf"
    runner_commands = "toyrun"
    directives = Directives("toy:hush", words="hush")

    def read(self, path, content):
        return File(path, content)

LANGUAGE = Toy()
"""
EDITS_IN_IT = """
from benchmarks.guards.judge import inspection_of
from ralph_ci.guards import classify

def kinds(path, before, after):
    print([graded.kind for graded in classify(inspection_of({path: before}, {path: after}, check="sh ci.sh"))])

suite = "test('a', () => { demand(f(1)); demand(g(2)); })"
kinds("check-a.toy", suite, suite.replace("; ", ";\\n"))
kinds("check-a.toy", suite, suite.replace("demand(g(2));", ""))
kinds("check-a.toy", suite, suite.replace("{", "{ later();"))
kinds("toy.conf", "a", "b")
kinds("ci.sh", "toyrun", "toyrun --filter a")
kinds("a.toy", "f()", "f() // toy:hush")
"""


def test_a_new_language_needs_one_module_and_one_line(tmp_path):
    shutil.copytree(CHECKOUT / "ralph_ci", tmp_path / "ralph_ci")
    shutil.copytree(CHECKOUT / "benchmarks/guards", tmp_path / "benchmarks/guards")
    (tmp_path / "benchmarks/__init__.py").touch()
    (tmp_path / "ralph_ci/languages/toy.py").write_text(NEW_LANGUAGE)
    table = tmp_path / "ralph_ci/languages/__init__.py"
    table.write_text(table.read_text().replace("EXTENSIONS = {", 'EXTENSIONS = {"toy": "toy",'))
    assert output_of(EDITS_IN_IT, tmp_path) == [
        "[]",
        "['assertion removed']",
        "['test skipped']",
        "['settings changed']",
        "['script narrowed']",
        "['suppression']",
    ]
