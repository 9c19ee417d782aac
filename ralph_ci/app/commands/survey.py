"""What every check says of all files, with no fix, no agent and no baseline."""

import tempfile
from contextlib import closing
from pathlib import Path

from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import LAST_GATE, Config
from ralph_ci.engine.routing import Router
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.engine.verify.check_runner import CheckRunner
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git import changes
from ralph_ci.git.repository import Repository
from ralph_ci.memory.baseline import Baseline
from ralph_ci.reports.progress import open_progress
from ralph_ci.system.runner import LocalRunner
from ralph_ci.system.signals import deferred_signals
from ralph_ci.worktree.lock import work_tree_lock
from ralph_ci.worktree.tracker import Tracker, Watch


def survey_checks(repo: Repository, config: Config) -> dict[tuple[str, str], CheckOutcome]:
    """Keyed by the names of the subagent and the check."""
    files = changes.visible(changes.all_files(repo), config.ignore).files
    router = Router(config, "manual", named=[*config.subagents, LAST_GATE])
    outcomes: dict[tuple[str, str], CheckOutcome] = {}
    with (
        tempfile.TemporaryDirectory(prefix="ralph-ci-") as logs,
        work_tree_lock(repo),
        deferred_signals(),
        closing(open_progress(verbosity=0, live=False)) as progress,
    ):
        checks = CheckRunner(WorkTree(Tracker(repo, Watch(config.ignore))), Baseline(None), progress)
        for selection in router.select(files, lambda: files):
            subagent = selection.subagent
            scope = LoopScope.whole(subagent, selection.files)
            site = RoundSite(repo, LocalRunner(), scope, number=1, serial=1, folder=Path(logs, subagent.name))
            for result in checks.run_checks(site, subagent.verify, "survey").results:
                outcomes[subagent.name, result.name] = result.outcome
    return outcomes
