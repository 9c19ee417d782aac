"""What the fix branch's trial and the late ledger see in a view counts only where the tests load that view."""

import pytest

from tests import views
from tests.engine.packing import CHECK, ENV, FILES, RIGHT, SOURCE, set_up, writes

INSTALLED = f'cd -P "$OUTSIDE/installed" && {CHECK}'
READS_NO_SOURCE = """echo '<testsuite><testcase classname="links" name="resolve"/></testsuite>' > {junit}"""
loaded_or_not = pytest.mark.parametrize("is_loaded", [True, False], ids=["loaded", "an installed copy"])


@pytest.fixture
def check(project, is_loaded):
    views.use(project, "copy")
    (project.outside / "installed").symlink_to(project.root)
    return CHECK if is_loaded else INSTALLED


@loaded_or_not
def test_the_branch_gets_no_tree_that_the_tests_did_not_load(project, check, is_loaded):
    set_up(project, [RIGHT], verify=[READS_NO_SOURCE, check])
    project.shell(
        """
        git init -q --bare "$OUTSIDE/remote" && git remote add origin "$OUTSIDE/remote"; git push -q origin main
        git switch -qc fixes; echo 'SIZE = 6' > sizes.py; git add sizes.py; git commit -qm Mine
        git push -q origin fixes; git switch -q main
        """
    )
    done = project.run("--all", "--branch", "fixes")
    is_pushed = project.shell(f'git -C "$OUTSIDE/remote" show fixes:{SOURCE}') == RIGHT.strip()
    assert (done.code, is_pushed) == (0 if is_loaded else 1, is_loaded), done
    assert ("installed copy of sizes.py" in done.report["delivery"]) != is_loaded


@loaded_or_not
def test_tests_that_nobody_could_list_before_the_edits_keep_runs_from_green(project, check, is_loaded):
    config = {
        "rules": [{"paths": "*.txt", "run": "work"}, {"paths": "*.py", "run": "suite"}],
        "subagents": {"work": {"prompt": "Work."}, "suite": {"verify": check, "env": ENV}},
    }
    project.configure(config, writes({SOURCE: RIGHT}) + "; answer 0 0", FILES)
    project.write({"note.txt": "new\n"})
    first, second = project.run(), project.run()
    assert (first.code, second.code) == ((0, 0) if is_loaded else (3, 1)), first
    if not is_loaded:
        assert "installed copy" in second.findings("suite", rule="test-lost")[0]["message"]
        assert project.run("--allow-test-changes").code == 0
