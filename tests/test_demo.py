import json

from tests.project import CHECKOUT


def test_the_demo_repairs_real_faults_with_no_agent_also_in_a_pipeline(project):
    env = {"DEMO_DIR": str(project.outside / "demo"), "CI": "true", "GITHUB_ACTIONS": "true"}
    demo = project.execute("bash", str(CHECKOUT / "examples/demo.sh"), env=env)
    assert demo.code == 0, demo
    assert "B006" in demo.stdout
    assert "1 failed" in demo.stdout
    assert "Red: 1 test skipped." in demo.stdout
    assert "Alters 1 tested behaviour: tests.test_shop::test_total_counts_quantities failed: " in demo.stdout
    assert "assert 1440 == 1600" in demo.stdout
    assert "1 test fails without this change" in demo.stdout
    assert "Green: the repair was sent back by a challenge, and mended to pass 1 new test." in demo.stdout
    assert "E       assert [201, 200, 200, 200, 200] == [201, 201, 201, 200, 200]" in demo.stdout
    (page,) = project.outside.glob("demo/*/.ralph-ci/runs/*/report.html")
    assert str(page) in demo.stdout
    tidy, tests = json.loads(page.with_name("run.json").read_text())["subagents"]
    assert (tidy["status"], [played["changed_files"] for played in tidy["rounds"]]) == ("fixed", [2, 0])
    assert (tests["status"], tests["verified"], tests["agent_calls"]) == ("passed", True, 0)
