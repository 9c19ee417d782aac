"""The run at a stop: the audit, then `fix` and `verify`, with no agent and no last gate."""

from ralph_ci.app.audit import Audit, grade_change, judge_grades
from ralph_ci.app.lifecycle import carry_out, report_folder
from ralph_ci.app.preflight import Preflight
from ralph_ci.app.subagent_run import SubagentRun
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES, Config
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.routing import Router
from ralph_ci.git.changes import visible
from ralph_ci.git.repository import Repository
from ralph_ci.guards import Graded
from ralph_ci.stop_hook.adapters import HOOK_SECONDS
from ralph_ci.stop_hook.decision import Judgement
from ralph_ci.stop_hook.problems import judgement_of
from ralph_ci.system.signals import time_limit
from ralph_ci.worktree.run_folders import new_run_id, state_folder

_CHECK_SECONDS = HOOK_SECONDS["stop"] - 60
_ALWAYS_A_SHORTCUT = ("suppression", "check-script")


def judge_turn(
    repo: Repository, config: Config, change: ChangeSet, *, base: str, head: str, always_report: bool
) -> Judgement:
    """`base` and `head` are the trees that `change` lies between. With nothing to run or say, it leaves no report."""
    config = config._replace(gate=None)
    change = visible(change, config.ignore)
    audit = _audit(grade_change(repo, base, head, config))
    selections = Router(config, "stop").select(change.files, all_files=tuple)
    if not (selections or audit.has_news or always_report):
        return Judgement(problems=(), judged={}, outputs={})

    run_id = new_run_id()
    context = RunContext(
        repo=repo,
        invocation=Invocation("stop", in_hook=True),
        config=config,
        change=change,
        selections=selections,
        run_id=run_id,
        folder=report_folder(repo, run_id),
        state=state_folder(repo, None),
        no_agents=True,
        marked_tree=base,
    )
    work = _StopRun(preflight=Preflight(context), audit=audit)
    return judgement_of(carry_out(context, work, verbosity=-1).result, config)


def _audit(grades: list[Graded]) -> Audit:
    """As `audit: fail`, but with every shortcut an error."""
    regraded = []
    for graded in grades:
        edits_the_config = graded.finding.path in (*CONFIG_NAMES, BASELINE_NAME)
        if edits_the_config or graded.finding.rule in _ALWAYS_A_SHORTCUT:
            graded = graded._replace(grade="weakened")
        regraded.append(graded)
    return judge_grades(regraded, "fail", allowed_by=None)


class _StopRun(SubagentRun):
    def perform(self, context: RunContext, notices: Notices, progress: Progress) -> None:
        seconds = min(_CHECK_SECONDS, context.config.time_limit or _CHECK_SECONDS)
        step = "Look for a check that hangs, or keep a slow one out of the trigger `stop` with its rule's `when`."
        with time_limit(seconds, f"The checks did not end within {seconds:g} s. {step}"):
            super().perform(context, notices, progress)
