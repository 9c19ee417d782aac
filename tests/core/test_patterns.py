import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci.core.patterns import Patterns, check_pattern, expand_braces, literal_pattern

SEGMENTS = st.sampled_from(["a", "b", "ab", "a.py", ".b", "b.js"])
PATHS = st.lists(SEGMENTS, min_size=1, max_size=4).map("/".join)
GLOB_SEGMENTS = SEGMENTS | st.sampled_from(["*", "**", "*.py", "a*", "?", "[ab]", "?.*"])
GLOBS = st.tuples(
    st.sampled_from(["", "/"]),
    st.lists(GLOB_SEGMENTS, min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "/"]),
).map("".join)


@pytest.mark.parametrize(
    ("patterns", "matched", "unmatched"),
    [
        (["*.py"], "deep/.hidden.py", "a.PY"),
        (["./top.py"], "top.py", "src/top.py"),
        (["docs/"], "site/docs/a/b.md", "docs"),
        (["src/**/*.{ts,{c,m}js}"], "src/a.mjs", "src/a.js"),
        (["src/", "!src/gen/", "src/gen/keep.py"], "src/gen/keep.py", "src/gen/other.py"),
        (["*.txt"], "two\nlines/a.txt", "a.txt\n"),
        (["#notes"], "#notes", "notes"),
        (["{{name}}.txt"], "{{name}}.txt", "name.txt"),
    ],
    ids=[
        "ending",
        "anchored",
        "folder",
        "nested braces",
        "last match wins",
        "newline in a path",
        "leading hash",
        "braces with no comma",
    ],
)
def test_what_a_list_matches(patterns, matched, unmatched):
    assert Patterns(patterns).select(sorted([matched, unmatched])) == [matched]


@settings(max_examples=60)
@given(GLOBS, st.lists(PATHS, min_size=8, max_size=20))
def test_one_pattern_means_what_it_means_to_git(tmp_path_factory, glob, paths):
    folder = tmp_path_factory.mktemp("ignore")
    subprocess.run(["git", "init", "-q", "--template=", folder], check=True)
    (folder / ".gitignore").write_text(glob + "\n")
    asked = ["git", "-c", "core.excludesFile=", "check-ignore", "--stdin", "--no-index"]
    ignored = subprocess.run(asked, cwd=folder, input="\n".join(paths), text=True, capture_output=True).stdout.split()
    assert [path for path in paths if Patterns([glob]).matches(path)] == ignored


@given(st.lists(st.tuples(st.sampled_from(["", "!"]), GLOBS).map("".join), max_size=4), st.sets(PATHS))
def test_the_quick_selection_agrees_with_the_plain_regexes(texts, paths):
    patterns = Patterns(texts)

    def last_match_wins(path):
        return [False, *(not glob.negated for glob in patterns.globs if glob.regex.search(path))][-1]

    expected = sorted(filter(last_match_wins, paths))
    assert patterns.select(sorted(paths)) == expected == sorted(filter(patterns.matches, paths))
    assert all(path.startswith(tuple(patterns.prefixes)) for path in expected)


@given(st.text("ab *?[]{},!#\\", min_size=1, max_size=8))
def test_a_literal_pattern_matches_its_file_alone(name):
    patterns = Patterns([literal_pattern(name)])
    assert patterns.matches(name)
    assert not patterns.matches(name + "x")
    assert not patterns.matches(f"d/{name}")


@pytest.mark.filterwarnings("error")
def test_an_odd_set_prints_no_warning():
    assert Patterns([check_pattern("[[]id].tsx")]).matches("pages/[id].tsx")


def test_only_a_spelt_out_path_is_named_exactly():
    patterns = Patterns(["/Makefile", "ci/{a,b}.sh", "*.yml"])
    assert [patterns.names_exactly(path) for path in ("Makefile", "ci/b.sh", "x.yml")] == [True, True, False]


def test_braces_that_blow_up_are_refused():
    with pytest.raises(ValueError, match="alternatives"):
        expand_braces("{a,b}" * 40)


@pytest.mark.parametrize(
    "text", ["*.js, *.ts", "*.js *.ts", "*.{js, ts}", "“*.py”", "src\\app", "../x", "[z-a]", "a[", "!", "[[:digit:]]*"]
)
def test_a_pattern_that_would_silently_match_nothing_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        check_pattern(text)


@pytest.mark.parametrize("typed", ["caf\u00e9", "cafe\u0301"], ids=["composed", "decomposed"])
def test_an_accent_matches_in_both_of_its_forms(typed):
    paths = ["cafe/a.txt", "cafe\u0301/a.txt", "caf\u00e9/a.txt"]
    assert Patterns([f"{typed}/*.txt"]).select(paths) == paths[1:]
    assert [Patterns(["*.txt", f"!{typed}/*"]).matches(path) for path in paths] == [True, False, False]
