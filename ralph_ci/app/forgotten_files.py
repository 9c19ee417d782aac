"""Files that the work tree has, and the commit lacks."""

from ralph_ci.app.scope import Scope
from ralph_ci.core.text import some_paths
from ralph_ci.git.repository import GitProcess
from ralph_ci.git.untracked import UNTRACKED

_MOST_FILES_NAMED = 20


class ForgottenFiles:
    """In a hook, the untracked files that the checks can see but the commit lacks. git starts to look at once."""

    def __init__(self, scope: Scope, under_way: GitProcess | None) -> None:
        self._scope = scope
        self._subagents = [chosen.subagent for chosen in scope.selections if scope.router.rules_of(chosen.subagent)]
        self._listing = None
        if self._subagents and scope.host.invocation.trigger in ("commit", "pre-push"):
            self._listing = under_way or scope.repo.start(*UNTRACKED)

    def warning(self) -> str | None:
        if self._listing is None:
            return None
        scope = self._scope
        untracked = sorted(path for path in self._listing.paths() if not scope.config.ignore.matches(path))
        matched = {path for subagent in self._subagents for path in scope.router.matched(subagent, untracked)}
        if not matched:
            return None
        return (
            f"Untracked, and so not in the commit: {some_paths(sorted(matched), _MOST_FILES_NAMED)}. "
            "The checks may pass only thanks to that. `git add` what belongs there."
        )
