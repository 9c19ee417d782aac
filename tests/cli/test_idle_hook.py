"""The short cut for a commit that neither a rule nor the audit can concern, held against the full program."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci import idle_hook
from ralph_ci.app.audit import audit_of_run
from ralph_ci.app.idle_rules import remember_rules
from ralph_ci.app.options import RunOptions, resolve
from ralph_ci.core.patterns import Patterns
from ralph_ci.git.repository import Repository

HOOK = ("run", "--hook", "pre-commit")


def hook(project, env=None):
    """Its outcome, and whether it ended without the full program."""
    done = project.ralph(*HOOK, env={"PYTHONPROFILEIMPORTTIME": "1", **(env or {})})
    return done, " ralph_ci.app.config_loading\n" not in done.stderr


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


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"pyproject.toml": "[tool.ruff]\n", "tests/test_a.py": "def test_a(): pass\n"}, id="python"),
        pytest.param({"package.json": '{"scripts": {"test": "node --test"}}', "a.test.js": ""}, id="node"),
        pytest.param({"go.mod": "module shop\n", "a_test.go": "package shop\n"}, id="go"),
    ],
)
def test_it_serves_the_config_that_init_writes(project, files):
    project.commit(files)
    # `init` proposes only what it finds on PATH.
    for program in ("pytest", "ruff", "npm", "node", "go"):
        project.shell(f'mkdir -p "$OUTSIDE/stubs"; ln -s "$(command -v sh)" "$OUTSIDE/stubs/{program}"')
    assert project.ralph("init", env={"PATH": f"{project.env['PATH']}:{project.outside}/stubs"}).code == 0
    project.commit()
    project.write({"README.md": "Allow me to ignore that.\n", "docs/logo.png": b"\x89PNG\r\n\x1a\n\0\0 # noqa"})
    project.shell("git add -A")
    first = project.ralph(*HOOK)
    done, was_quick = hook(project)
    assert was_quick
    assert (done.code, done.stdout) == (0, first.stdout)


AUDITED = {
    ".ralph-ci.yml": json.dumps(
        {
            "audit": "strict",
            "protect": "docs/policy.md",
            "test_paths": "qa/",
            "rules": [{"paths": "*.php", "run": "work"}],
            "subagents": {"work": {"verify": "make check"}},
        }
    ),
    "Makefile": "check:\n\tsh tools/all\n",
    "tools/all": "pytest\n",
    "tools/other": "true\n",
    "README.md": "Notes.\n\n>>> 1 + 1\n2\n",
}


@pytest.mark.parametrize(
    ("committed", "staged"),
    [
        pytest.param({}, {"page.html": "<!-- prettier-ignore -->\n"}, id="a suppression in a page"),
        pytest.param({}, {"a.yml": "# yamllint disable\n".encode("utf-16")}, id="a suppression in UTF-16"),
        pytest.param({}, {"tools/all": "true\n"}, id="a script of a check"),
        pytest.param({"tools/all": "sh tools/other\n"}, {"tools/other": ":\n"}, id="a script that it has since gained"),
        pytest.param({"pytest.ini": "addopts = --doctest-glob=*.md\n"}, {"README.md": ""}, id="doctests, since on"),
    ],
)
def test_it_leaves_to_the_audit_what_that_refuses(project, committed, staged):
    project.commit(AUDITED)
    remember_rules(Repository(project.root))
    assert hook(project)[1]
    if committed:
        project.commit(committed)
    project.write(staged)
    project.shell("git add -A")
    assert project.ralph(*HOOK).code == 1


def stage(project, files):
    for path, content in files.items():
        if content is None:
            (project.root / path).unlink(missing_ok=True)
        else:
            project.write({path: content})
    project.shell("git add -A -f")


@pytest.fixture
def at_the_desk(project, monkeypatch):
    """Lets this process act as the hook."""
    for variable in ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "RALPH_LOOP_DEPTH"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(project.root)
    return project


TEXTS = st.sampled_from(
    [None, "", "Words.\n", "x: 1  # noqa\n", "<!-- prettier-ignore -->\n", "# nosec\n".encode("utf-16"), b"\0\xff"]
)
PATHS = st.builds(
    str.__add__,
    st.sampled_from(["", "", "docs/", "tools/", "tests/", "qa/", "spec/", "testdata/", ".claude/", ".husky/"]),
    st.sampled_from(
        """README.md policy.md notes.txt a.yml a.json a.png a.snap a.php os.py os.pyc a_spec.rb a.feature all other
        Makefile tox.ini setup.cfg package.json tsconfig.json go.mod .gitignore .eslintrc AGENTS.md a.pth""".split()
    ),
)


def test_whatever_it_lets_pass_the_full_program_has_nothing_to_say_of(at_the_desk):
    project = at_the_desk
    project.commit({**AUDITED, "tests/a.json": "1", "qa/notes.txt": "1", "a.snap": "1", "a_spec.rb": "expect(1)\n"})
    remember_rules(Repository(project.root))
    options = RunOptions(hook="pre-commit")
    answers = set()

    @settings(max_examples=100)
    @given(files=st.dictionaries(PATHS, TEXTS, min_size=1, max_size=2))
    def agree(files):
        project.shell("git reset -q --hard")
        stage(project, files)
        is_idle = idle_hook.end_if_idle(HOOK)
        answers.add(is_idle)
        if is_idle:
            context = resolve(options)
            assert not context.selections
            assert not audit_of_run(context, options).has_news

    agree()
    assert answers == {True, False}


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
def test_it_ends_a_hook_exactly_where_the_rule_does_not_match(at_the_desk, pattern, path):
    project = at_the_desk
    config = {"rules": [{"paths": pattern, "run": "work"}], "subagents": {"work": {"verify": "false"}}}
    project.write({".ralph-ci.yml": json.dumps(config)})
    script = 'git read-tree --empty; git update-index --add --cacheinfo 100644 $(git hash-object -w /dev/null) "$FILE"'
    project.shell(script, env={"FILE": path})
    remember_rules(Repository(project.root))
    assert idle_hook.end_if_idle(HOOK) != Patterns([pattern]).matches(path)
