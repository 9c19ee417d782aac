"""An agent's cached verdict counts only for the files that it could see."""


def test_a_verdict_in_a_sparse_checkout_is_none_on_the_whole_tree(project):
    project.with_subagent("answer $(grep -rl bad --include=*.ini . | wc -l) 0", files={"far/a.ini": "bad\n"}, write=[])
    project.shell("git sparse-checkout set near")
    assert project.run().code == 0
    project.shell("git sparse-checkout disable")
    assert project.run().code == 1
