"""What every check says of all files, with no fix, no agent and no baseline."""

import tempfile
from pathlib import Path

from ralph_ci.core.changes import Invocation
from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import Config
from ralph_ci.engine.loop import Job, Loop, Turn
from ralph_ci.engine.opening import open_session
from ralph_ci.engine.routing import Router
from ralph_ci.engine.session import Setting
from ralph_ci.engine.verifier import Verifier
from ralph_ci.reports.progress import open_progress
from ralph_ci.system.signals import deferred_signals
from ralph_ci.workspace import changes
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.lock import work_tree_lock
from ralph_ci.workspace.state_dir import StateDir


def survey_checks(repo: Repository, config: Config) -> dict[tuple[str, str], CheckOutcome]:
    """Keyed by the names of the subagent and the check."""
    config = config._replace(baseline=None)
    change = changes.visible(changes.all_files(repo), config.ignore)
    router = Router(config, "manual", [*config.subagents, "verify"])
    outcomes: dict[tuple[str, str], CheckOutcome] = {}
    with tempfile.TemporaryDirectory(prefix="ralph-ci-") as logs, work_tree_lock(repo), deferred_signals():
        setting = Setting(
            repo, config, change, Invocation("manual"), "", Path(logs), StateDir(Path(logs)), no_agents=True
        )
        with open_session(setting, open_progress(verbosity=0, live=False), subagents=()) as session:
            verifier = Verifier(session)
            for subagent, files, _ in router.select(change.files, lambda: change.files):
                verification = verifier.verify(Turn(Loop(Job(session, subagent, files), files)), "survey")
                outcomes |= {(subagent.name, name): outcome for name, outcome in verification.outcomes}
    return outcomes
