"""The short cut for a commit that no rule matches, held against the full program."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci import idle_hook
from ralph_ci.app.idle_rules import remember_rules
from ralph_ci.core.patterns import Patterns
from ralph_ci.git.repository import Repository

HOOK = ("run", "--hook", "pre-commit")


def hook(project, env=None):
    """Its outcome, and whether it ended without the full program."""
    done = project.ralph(*HOOK, env={"PYTHONPROFILEIMPORTTIME": "1", **(env or {})})
    return done, " yaml\n" not in done.stderr


@pytest.fixture
def idle(project):
    """A staged change that no rule matches, after one hook."""
    files = {"task.md": "Look.\n", "old.php": ""}
    project.with_subagent(paths="*.php", prompt=None, prompt_file="task.md", verify="false", files=files)
    project.shell("git add -A")
    project.first = project.ralph(*HOOK)
    return project


def test_the_second_hook_says_the_same_without_the_full_program(idle):
    done, was_quick = hook(idle)
    assert was_quick
    assert (done.code, done.stdout) == (0, idle.first.stdout)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        pytest.param("touch a.php; git add a.php", 1, id="a file that matches"),
        pytest.param("git mv old.php new.md", 1, id="a rename away from the rule"),
        pytest.param("sed -i s/php/txt/ .ralph-ci.yml", 1, id="another rule"),
        pytest.param("echo 'verify: [\"false\"]' >> .ralph-ci.yml", 1, id="a last gate"),
        pytest.param("rm task.md", 2, id="a prompt file that is gone"),
        pytest.param("cp .ralph-ci.yml .ralph-ci.yaml", 2, id="a second config"),
        pytest.param("git rev-parse HEAD > .git/MERGE_HEAD", 0, id="a merge"),
        pytest.param(f"echo '[' > .git/{idle_hook.RULES_FILE}", 0, id="damaged rules"),
        pytest.param(f"sed -i 's/n\": \"/&0/' .git/{idle_hook.RULES_FILE}", 0, id="another version's rules"),
    ],
)
def test_it_hands_over(idle, change, code):
    idle.shell(change)
    done, was_quick = hook(idle)
    assert not was_quick
    assert done.code == code


@pytest.mark.parametrize("variable", ["CI", "RALPH_LOOP_DEPTH"])
def test_it_hands_over_in_ci_and_inside_a_loop(idle, variable):
    done, was_quick = hook(idle, {variable: "1"})
    assert not was_quick
    assert done.code == 0


def test_it_reads_the_index_that_git_hands_to_a_hook(idle):
    idle.ralph("install")
    idle.write({"old.php": "edited\n"})
    assert idle.execute("git", "commit", "-qam", "edit").code == 1


NAMES = st.sampled_from(["a", "b", "a.py", "b.c", "ü x"])
PIECES = st.sampled_from(["a", "b", "*", "**", "*.py", "?.c", "{a,b}", "[ab]*", "ü x"])
PATTERN = st.builds(
    lambda start, pieces, end: start + "/".join(pieces) + end,
    st.sampled_from(["", "/"]),
    st.lists(PIECES, min_size=1, max_size=3),
    st.sampled_from(["", "/"]),
)


@settings(max_examples=60)
@given(pattern=PATTERN, path=st.lists(NAMES, min_size=1, max_size=3).map("/".join))
def test_it_ends_a_hook_exactly_where_the_rule_does_not_match(project, monkeypatch, pattern, path):
    config = {"rules": [{"paths": pattern, "run": "work"}], "subagents": {"work": {"verify": "false"}}}
    project.write({".ralph-ci.yml": json.dumps(config)})
    stage = 'git read-tree --empty; git update-index --add --cacheinfo 100644 $(git hash-object -w /dev/null) "$FILE"'
    project.shell(stage, env={"FILE": path})
    remember_rules(Repository(project.root))
    for variable in ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "RALPH_LOOP_DEPTH"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(project.root)
    assert idle_hook.end_if_idle(HOOK) != Patterns([pattern]).matches(path)
