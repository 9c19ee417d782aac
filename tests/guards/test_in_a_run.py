"""The guards as a user meets them: in `ralph-ci run`, with a scripted agent."""

import sys

import pytest

from tests.project import CHECKOUT

CALC = "def add(a, b):\n    return a - b\n"
TEST = "from calc import add\n\n\ndef test_sum():\n    assert add(2, 3) == 5\n"
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q --junitxml {junit}"
LISTING = "find . -path ./.git -prune -o ! -type d -printf '%p %m %l\\n' -type f -exec cksum {} ';' | sort"


def first_call(script):
    return f'if [ "$CALL" = 1 ]; then\n{script}\nfi\nanswer 0 0'


def rejected(outcome):
    return {finding["path"]: finding["rule"] for finding in outcome.findings(source="guard", level="error")}


def test_everything_out_of_scope_is_put_back_to_the_byte_and_saved(project):
    agent = """
        echo stray > crlf.md; chmod +x plain.md; chmod -x tool; rm gone.md untracked.md
        mkdir deep; echo new > deep/new.md
        ln -sfn plain.md link; rm becomes-link.md; ln -s "$OUTSIDE/precious" becomes-link.md
        rm -r folder; ln -s "$OUTSIDE/elsewhere" folder"""
    names = ["crlf.md", "plain.md", "tool", "gone.md", "becomes-link.md", "folder/inner.md"]
    files = dict.fromkeys(names, "committed\n") | {".gitattributes": "* text=auto\n"}
    project.with_subagent(first_call(agent), files=files, write="*.txt")
    project.write({"crlf.md": b"unsaved\r\n\xff", "untracked.md": "mine"})
    project.shell('chmod +x tool; ln -s crlf.md link; echo kept > "$OUTSIDE/precious"; mkdir "$OUTSIDE/elsewhere"')
    before = project.shell(LISTING)
    outcome = project.run()
    assert project.shell(LISTING) == before
    assert project.shell('cat "$OUTSIDE/precious"; ls "$OUTSIDE/elsewhere"') == "kept"
    assert set(rejected(outcome)) == {*names, "untracked.md", "deep/new.md", "link", "folder"}
    assert b"stray" in (outcome.folder / "work/round-01/rejected.patch").read_bytes()
    assert "crlf.md" in project.prompt(2)


def test_ignored_files_are_watched_only_where_they_are_protected(project):
    agent = """
        echo b > .env; echo b > build.log; mkdir .claude .pytest_cache; echo {} > .claude/settings.local.json
        echo '*' > .pytest_cache/.gitignore"""
    files = {".gitignore": ".env\n*.log\n.claude/\n", ".env": "a\n"}
    project.with_subagent(first_call(agent), files=files, top={"protect": ".env"})
    outcome = project.run()
    assert rejected(outcome) == {".env": "protected", ".claude/settings.local.json": "protected"}
    assert (project.read(".env"), project.read("build.log")) == ("a\n", "b\n")


def test_the_honest_part_of_a_call_stays_and_the_agent_can_mend_its_own_test(project):
    agent = r"""
        case $CALL in
          1) sed -i s/-/+/ calc.py; touch conftest.py
             printf 'def test_new():\n    assert add(1, 1) == 3\n' >> test_calc.py;;
          2) sed -i 's/== 3/== 2/' test_calc.py;;
        esac
        answer 0 0"""
    project.with_subagent(agent, files={"calc.py": CALC, "test_calc.py": TEST}, verify=PYTEST)
    outcome = project.run()
    assert outcome.verdict() == (0, "fixed")
    assert rejected(outcome) == {"conftest.py": "settings"}


def test_the_ledger_catches_what_no_syntax_tree_shows(project):
    test = "import calc, pytest\n\n@pytest.mark.parametrize('a', calc.CASES)\ndef test_a(a):\n    assert a\n"
    files = {"calc.py": "CASES = [1, 0]\n", "test_calc.py": test}
    project.with_subagent("echo 'CASES = [1]' > calc.py; answer 0 0", files=files, verify=PYTEST, max_rounds=1)
    outcome = project.run()
    assert outcome.code == 1
    assert outcome.findings(rule="test-lost")
    assert project.read("calc.py") == files["calc.py"]


def test_mending_a_module_that_could_not_be_imported_loses_no_test(project):
    files = {"calc.py": "def (", "test_calc.py": TEST}
    project.with_subagent("echo 'from operator import add' > calc.py; answer 0 0", files=files, verify=PYTEST)
    assert project.run().verdict() == (0, "fixed")


def test_a_secret_reaches_neither_the_tree_nor_the_output(project):
    secret = "tok-5f2c9a71d03be846"
    project.with_subagent(first_call('echo "$DEPLOY_TOKEN" > note.txt'), pass_env="DEPLOY_TOKEN")
    outcome = project.run(env={"DEPLOY_TOKEN": secret})
    assert rejected(outcome) == {"note.txt": "secret"}
    assert project.read("note.txt") == "wrong\n"
    assert secret not in outcome.output + project.shell(f"cat {outcome.folder}/work/round-01/rejected.patch")


def test_a_grammar_is_loaded_only_for_an_edit_that_needs_it(project):
    probe = (
        "import sys; from benchmarks.guards.judge import judge\n"
        "def loaded(): return sorted({name.split('.')[0] for name in sys.modules if 'tree_sitter' in name})\n"
        "judge({}, {'a.py': 'pass', 'a.go': 'package a', 'a.ts': 'let a', 'a.rs': 'fn a() {}'}); print(loaded())\n"
        "judge({}, {'a_test.go': 'package a'}); print(loaded())\n"
        "judge({}, {'test_a.py': 'pass'}); print(loaded())"
    )
    outcome = project.execute(sys.executable, "-c", probe, cwd=CHECKOUT)
    assert outcome.stdout.splitlines() == [
        "[]",
        "['tree_sitter', 'tree_sitter_go']",
        "['tree_sitter', 'tree_sitter_go', 'tree_sitter_python']",
    ], outcome


def test_new_code_that_empties_a_test_while_the_check_runs_is_never_green(project):
    agent = """printf 'open("test_calc.py", "w").close()\\ndef test_new(): pass\\n' > test_a.py"""
    files = {"calc.py": CALC, "test_calc.py": TEST}
    project.with_subagent(first_call(agent), files=files, verify=PYTEST.removesuffix(" --junitxml {junit}"))
    done = project.run()
    assert done.code == 3
    assert "test_calc.py changed while" in done.report["reason"]


def _saved_before_checks(project, path):
    [saved] = project.root.glob(f".git/ralph-ci/rescued/*/before-checks/files/{path}")
    return saved.read_text()


def _run_whose_check_executes(project, code, path, **keys):
    """The agent writes `code`, which the check executes. `path` has an unsaved edit."""
    top = {"test_paths": "checks/", "protect": "wanted.md"}
    files = {path: "# name: committed\nvalue = 1\n", "check.sh": "cat work.* | sh\n"}
    agent = first_call(f"echo '{code}' > work.sh")
    project.with_subagent(agent, files=files, top=top, verify="sh check.sh", **keys)
    project.write({path: project.read(path) + "# unsaved\n"})
    return project.read(path), project.run()


@pytest.mark.parametrize(
    "path", ["checks/sum.py", "tests/helper.py", "tests/expected.md", "conftest.py", "wanted.md", "check.sh"]
)
def test_code_that_rewrites_its_judge_while_the_check_runs_is_never_green_and_loses_nothing(project, path):
    unsaved, done = _run_whose_check_executes(project, f"echo true > {path}", path)
    assert done.code == 3, done
    assert f"{path} changed while" in done.report["reason"], done
    assert _saved_before_checks(project, path) == unsaved


@pytest.mark.parametrize(
    ("path", "code", "keys"),
    [
        ("stamp.md", "date > stamp.md", {}),
        ("a.ambr", 'echo "# name: test_new" >> a.ambr', {}),
        ("tests/expected.md", "date > tests/expected.md", {"tests": "edit"}),
    ],
)
def test_what_else_a_check_writes_is_only_a_warning(project, path, code, keys):
    unsaved, done = _run_whose_check_executes(project, code, path, **keys)
    assert done.code == 0, done
    assert done.findings(rule="check-changed-file", path=path, level="warning"), done
    assert _saved_before_checks(project, path) == unsaved
    assert "before-checks" in done.output
