"""A week of the nightly example under act, with a scripted agent. Only the action's cache outlives a night."""

from tests.hosts.forge_server import ForgeServer
from tests.nights import week
from tests.real.host_tools import EXAMPLES, Act


def test_a_week_under_act_pays_only_for_what_changed(project):
    stage = week.open_week(project, 30)
    calls = []
    with ForgeServer(stage) as forge:
        act = Act(stage, forge)
        for day in range(1, week.NIGHTS + 1):
            week.live_day(stage, day)
            outcome = act.run(EXAMPLES / "github/nightly.yml", "schedule", env={"OUTSIDE": project.outside})
            [entry] = act.report()["subagents"]
            assert entry["status"] == "stalled", outcome
            calls.append(entry["agent_calls"])

    assert max(calls[1:]) <= 2
    assert calls[week.QUIET_DAY - 1] == 0
    assert week.left_on_the_branch(stage) == []
    assert "BUG" in stage.file(f"{week.BRANCH}:{week.path_of(week.REVERTED)}")
    last_seven_days = (act.artifacts / "ralph-ci/last-7-days.md").read_text()
    assert week.path_of(week.FOR_A_PERSON) in last_seven_days
    assert ["Total", "7", str(sum(calls))] in [line.split()[:3] for line in last_seven_days.splitlines()]
