import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci.core.trees import Content, FileChange
from ralph_ci.git.commits import tree_with
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.suggestions import suggestions_by_file

texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "d\n", "\n", "```\n"]), min_size=1, max_size=9).map("".join)


def test_a_files_suggestions_never_overlap_and_give_the_fixed_text(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    repo = Repository(tmp_path)
    suggested = []

    def tree(text):
        return tree_with(repo, None, [FileChange.of("file", None, Content("100644", text.encode()))])

    @settings(max_examples=60)
    @given(texts, texts)
    def check(before, after):
        made = suggestions_by_file(repo, repo.empty_tree, tree(before), tree(after)).get("file", [])
        lines = before.splitlines()
        limit = len(before.splitlines()) + 1
        for suggestion in reversed(made):
            assert 1 <= suggestion.first <= suggestion.last < limit
            lines[suggestion.first - 1 : suggestion.last] = suggestion.lines
            limit = suggestion.first
        assert not made or lines == after.splitlines()
        suggested.append(bool(made))

    check()
    assert sum(suggested) > len(suggested) / 2
