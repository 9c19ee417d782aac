"""The run at a stop: the audit, then `fix` and `verify`, with no agent and no last gate."""

import time

from ralph_ci.app.audit import Audit
from ralph_ci.app.lifecycle import carry_out, report_folder
from ralph_ci.app.subagent_run import SubagentRun
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.config import Config
from ralph_ci.core.masking import mask_values
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.routing import Router
from ralph_ci.git.changes import visible
from ralph_ci.stop_hook.adapters import PERSONAL_SETTINGS
from ralph_ci.stop_hook.decision import Judgement
from ralph_ci.stop_hook.problems import judgement_of
from ralph_ci.stop_hook.shortcuts import Turn, find_shortcuts
from ralph_ci.system.signals import time_limit
from ralph_ci.worktree.run_folders import new_run_id, state_folder

NOTHING_FOUND = Judgement(problems=(), judged={}, outputs={})


def judge_turn(turn: Turn, config: Config, *, deadline: float, may_fix: bool, always_report: bool) -> Judgement:
    """`deadline` is a monotonic time. With nothing to run or say, it leaves no report."""
    repo = turn.now.repo
    subagents = {name: each if may_fix else each._replace(fix=()) for name, each in config.subagents.items()}
    config = config._replace(gate=None, subagents=subagents)
    paths = tuple(path for path in turn.edited if path not in PERSONAL_SETTINGS)
    change = visible(ChangeSet(paths, "work tree", base=turn.began.mark.head, head=repo.head), config.ignore)
    shortcuts = find_shortcuts(turn, config)
    selections = Router(config, "stop").select(change.files, all_files=tuple)
    if not (selections or shortcuts.audit.has_news or always_report):
        return NOTHING_FOUND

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
        marked_tree=turn.began,
        arrived=turn.arrived,
    )
    result = carry_out(context, _StopRun(shortcuts.audit, deadline), verbosity=-1).result
    changed, older = mask_values((shortcuts.changed, shortcuts.older))
    return judgement_of(result, config)._replace(changed_tests=changed, older_edits=older)


class _StopRun(SubagentRun):
    def __init__(self, audit: Audit, deadline: float) -> None:
        super().__init__(audit=audit)
        self._deadline = deadline

    def perform(self, context: RunContext, notices: Notices, progress: Progress) -> None:
        left = max(round(self._deadline - time.monotonic()), 1)
        seconds = min(left, context.config.time_limit or left)
        step = "Look for a check that hangs, or keep a slow one out of the trigger `stop` with its rule's `when`."
        with time_limit(seconds, f"The checks did not end within {seconds:g} s. {step}"):
            super().perform(context, notices, progress)
