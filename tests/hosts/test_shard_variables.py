"""The shard that GitLab's `parallel` gives a job."""

import pytest


@pytest.mark.parametrize(
    ("index", "total"),
    [
        pytest.param("3", "2", id="above the total"),
        pytest.param("1", "", id="empty total"),
        pytest.param("$INDEX", "2", id="unexpanded"),
        pytest.param("²", "2", id="a digit that is no number"),
    ],
)
def test_variables_that_name_no_shard_are_refused(stage, index, total):
    refused = stage.on_gitlab("web", CI_NODE_INDEX=index, CI_NODE_TOTAL=total).run()
    assert refused.code == 2
    assert "CI_NODE_INDEX and CI_NODE_TOTAL" in refused.stderr


def test_bad_variables_do_not_stop_a_run_that_names_its_own_shard(stage):
    runner = stage.on_gitlab("web", CI_NODE_INDEX="0", CI_NODE_TOTAL="2")
    assert runner.run("--shard", "1/1").code == 0
