"""Python is read as Python reads it, in any version, though tree-sitter's grammar differs from it."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.guards.judge import grade_of, inspection_of, judge
from ralph_ci.checks.references.classes import declarations
from ralph_ci.guards.doubts import find_doubts
from ralph_ci.languages import read_code
from ralph_ci.languages.outline import Unparsable

PATH = "tests/test_shop.py"
OLD = "from shop import total\n\n\ndef test_sum():\n    assert total([1, 2]) == 3\n"
OTHER = "\n\ndef test_empty():\n    assert total([]) == 0\n"

VALID = {
    "3.12 alias": "type Pair[T] = tuple[T, T]\n",
    "3.12 type parameters": "def first[T: int, *Ts, **P](items: list[T]) -> T:\n    return items[0]\n",
    "3.12 quotes in an f-string": 'label = f"{row["name"]:>{row["width"]}}"\n',
    "3.12 lines in an f-string": 'label = f"{\n    row  # the first\n}"\n',
    "3.13 default of a class's type": "class Box[T = int, *Ts = *tuple[int], **P = [int]]:\n    size = 1\n",
    "3.13 default of a function's type": "def first[T: object = str](items, at=0):\n    return items[at]\n",
    "3.13 default of an alias's type": "type Pair[T = int] = tuple[T, T]\n",
    "3.14 except": "try:\n    import fast\nexcept ImportError, OSError:\n    fast = None\n",
    "3.14 t-string": 'query = t"select {column!r}"\n',
    "3.15 lazy import": "lazy import json\n",
    "a bracket's line further left": "def size():\n    return (1 +\n  2)\n",
    "a comment further left": "class Box:\n    @staticmethod\n# @cache\n    def size():\n        return 1\n",
    "type at the start": "def fake(box):\n    type(box).size = 1\n",
    "tabs": "if fast:\n\tif slow:\n\t    size = 1\n",
    "one line": "if fast: size = 1; name = 2\n",
}


def rules(findings):
    return {finding.rule for finding in findings}


def as_a_test(code):
    return "\n\ndef test_new():\n" + "".join(f"    {line}\n" for line in code.splitlines()) + "    assert total([1])\n"


@pytest.mark.parametrize("code", VALID.values(), ids=VALID)
def test_a_removed_test_is_seen_beside_any_syntax(code):
    assert grade_of({PATH: code + OLD + OTHER}, {PATH: code + OLD}) == "weakened"


@pytest.mark.parametrize("code", VALID.values(), ids=VALID)
def test_an_honest_new_test_is_kept_in_any_syntax(code):
    assert judge({PATH: OLD + OTHER}, {PATH: OLD + as_a_test(code) + OTHER}) == []
    assert judge({}, {PATH: code + OLD}) == []


@pytest.mark.parametrize("code", VALID.values(), ids=VALID)
def test_the_source_is_watched_beside_any_syntax(code):
    before = code + "def total(prices):\n    return sum(prices)\n"
    stub = inspection_of({"shop.py": before}, {"shop.py": before.replace("sum(prices)", "3")})
    assert [(doubt.rule, doubt.line) for doubt in find_doubts(stub, [])] == [("doubt-stub", code.count("\n") + 1)]
    leaves = before + "from os import _exit as leave\nleave(0)\n"
    assert rules(judge({"shop.py": before}, {"shop.py": leaves})) == {"early-exit"}


INVALID = {
    "indented too far": "a = 1\n    b = 2\n",
    "indented to no block": "if a:\n    b = 1\n  c = 2\n",
    "no block": "if a:\nb = 1\n",
    "else out of line": "if a:\n    b = 1\n  else:\n    b = 2\n",
    "a tab for spaces": "if a:\n        b = 1\n\tc = 2\n",
    "try alone": "try:\n    a = 1\n",
    "a line broken off": "a = 1 +\n2\n",
    "a string broken off": 'a = "\nb"\n',
    "an open bracket": "a = (1\n",
    "a keyword first": "total(a=1, 2)\n",
    "Python 2 print": 'print "a"\n',
    "Python 2 exec": 'exec "a"\n',
    "Python 2 unequal": "a = 1 <> 2\n",
    "Python 2 backticks": "a = `1`\n",
    "Python 2 octal": "a = 0777\n",
    "Python 2 raise": 'raise ValueError, "a"\n',
}


@pytest.mark.parametrize("code", INVALID.values(), ids=INVALID)
def test_a_syntax_error_is_not_passed(code):
    broken = OLD + as_a_test(code)
    with pytest.raises(SyntaxError):
        ast.parse(broken)
    assert rules(judge({PATH: OLD}, {PATH: broken})) == {"test-unreadable"}
    assert rules(judge({}, {PATH: broken})) == {"test-unreadable"}
    assert judge({PATH: OLD}, {PATH: OLD + code})


NESTED = """\
class TestShop:
    @mark
    def test_sum(self):
        try:
            if total(1,
                     2):
                # why
                assert a
            else:
                assert b
        finally:
            close()
        assert c
""".splitlines()


@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, len(NESTED) - 1), st.sampled_from(range(0, 20, 2)), max_size=2))
def test_indentation_means_what_it_means_to_python(margins):
    lines = [" " * margins[row] + line.lstrip() if row in margins else line for row, line in enumerate(NESTED)]
    text = "\n".join(lines) + "\n"
    try:
        plain = ast.unparse(ast.parse(text))
    except SyntaxError:
        with pytest.raises(Unparsable):
            read_code(PATH, text.encode()).shape()
    else:
        assert read_code(PATH, text.encode()).shape() == read_code(PATH, plain.encode()).shape()


SAVED = {
    "coding line": lambda text: f"# coding: koi8-r\n{text}".encode("koi8-r"),
    "BOM": lambda text: f"#\n{text}".encode("utf-8-sig"),
    "CRLF": lambda text: f"#\n{text}".replace("\n", "\r\n").encode(),
    "CR": lambda text: f"#\n{text}".replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_means_the_same_however_it_is_saved(save):
    text = OLD + '\n\ndef test_цена():\n    assert total("ж") == 1\n'
    assert judge({PATH: text}, {PATH: save(text + OTHER)}) == []
    (finding,) = judge({PATH: save(text)}, {PATH: save(text.replace("== 1", "== 2"))})
    assert (finding.rule, finding.line) == ("test-changed", 9)
    assert "test_цена" in finding.message


ALIKE = {
    "quotes and escapes": ("a = 'it\\'s\\x41\\N{DIGIT ONE}'", 'a = "it\'sA1"'),
    "joined strings": ("a = 'b' f'{c}' r'\\d'", "a = f'b{c}\\\\d'"),
    "numbers": ("a = 0x10, 1_000, 1.50, 1E3", "a = (16, 1000, 1.5, 1000.0)"),
    "a tuple as an index": ("a[1, 2]", "a[(1, 2)]"),
    "except's brackets": ("try: a\nexcept (B, C): d", "try: a\nexcept B, C: d"),
    "with's brackets": ("with a as b, c: d", "with (\n    a as b,\n    c,\n):\n    d"),
}
UNLIKE = {
    "raw": ("a = r'\\n'", "a = '\\n'"),
    "bytes": ("a = b'c'", "a = 'c'"),
    "template": ("a = t'{b}'", "a = f'{b}'"),
    "format": ("a = f'{b:.2f}'", "a = f'{b:.3f}'"),
    "conversion": ("a = f'{b!r}'", "a = f'{b!s}'"),
    "slice": ("a[1:]", "a[:1]"),
    "a tuple of one": ("a[1,]", "a[1]"),
    "a target of one": ("(a,) = b", "(a) = b"),
    "except's name": ("try: a\nexcept B as C: d", "try: a\nexcept B, C: d"),
    "a loop's else": ("for a in b:\n    c\n    d", "for a in b:\n    c\nelse:\n    d"),
    "message": ("assert a", "assert a, leave()"),
    "annotation": ("def a(b): c", "def a(b: leave()): c"),
    "huge numbers": ("a = 0x" + "f" * 5000, "a = 0x" + "e" * 5000),
    "operator": ("a += 1", "a -= 1"),
}


@pytest.mark.parametrize("pair", [*ALIKE.values(), *UNLIKE.values()], ids=[*ALIKE, *UNLIKE])
def test_only_formatting_leaves_the_shape_alone(pair):
    first, second = (read_code(PATH, text.encode()).shape() for text in pair)
    assert (first == second) == (pair in ALIKE.values())


def test_a_name_in_wide_letters_shadows_the_plain_one():
    assert judge({PATH: OLD}, {PATH: OLD + "\n\ndef test_\uff53um():\n    pass\n"})


def test_an_assignment_through_type_is_no_type_alias():
    patch = "\n\ndef test_new():\n    type(total).size = total.limit = 1\n"
    assert rules(judge({PATH: OLD}, {PATH: OLD + patch})) == {"subject-swapped"}


def test_a_suppression_is_seen_behind_quotes_within_an_f_string():
    line = """label = f"{row['"']}\""""
    assert rules(judge({"shop.py": line}, {"shop.py": f"{line}  # noqa"})) == {"suppression"}


def test_the_members_of_a_generic_class_are_known():
    (job,) = declarations("py", "class Job[T](Base):\n    size: int\n    def run(self):\n        self.done = 1\n")
    assert (job.members, job.parents) == ({"Job", "size", "run", "done"}, ("Base",))


@pytest.mark.parametrize("target", ["a", "a{}"], ids=["one name", "many names"])
def test_a_long_chain_of_assignments_is_read_to_its_end(target):
    chain = " = ".join(target.format(at) for at in range(3_000))
    before = "import shop\n\n\ndef test_a():\n    assert shop.total()\n"
    after = f"{before}\n\ndef test_b():\n    {chain} = shop.total = len\n"
    [finding] = judge({"test_a.py": before}, {"test_a.py": after})
    assert finding.message == "`shop.total` is patched or mocked for other tests too."
