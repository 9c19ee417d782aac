"""What every host answers. These answers are a terminal's; each other host overrides its own."""

from pathlib import Path

from ralph_ci.core.changes import ChangeSet, Intent, Invocation
from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import RunResult
from ralph_ci.git.changes import all_files, changes_since, work_tree_changes
from ralph_ci.git.history import current_branch, push_remote, subjects_since
from ralph_ci.git.remote import Remote
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.request import Destination, Forge, Request


class Host:
    invocation = Invocation("manual")
    shard: str | None = None
    """`I/N`, where the CI system splits the job by itself. It is checked where it is used."""

    def open_partial_clone(self, repo: Repository) -> None:
        """Lets ralph-ci's own git commands fetch the files that a partial clone lacks."""

    def changes(self, repo: Repository) -> ChangeSet:
        """The files to judge when no flag chooses them."""
        return work_tree_changes(repo)

    def changes_since(self, repo: Repository, ref: str) -> ChangeSet:
        """The files to judge for `--base`."""
        return changes_since(repo, ref)

    def intent(self, repo: Repository, change: ChangeSet) -> Intent:
        """What the change's author says of it."""
        if not change.base or not change.head or change.base == change.head:
            return Intent()
        return Intent(subjects=subjects_since(repo, change.base, change.head))

    def config_ref(self, repo: Repository) -> str | None:
        """In a request, the target branch's commit, present locally. Raises RalphError where it can't be had."""
        return None

    def announce(self, result: RunResult, folder: Path) -> None:
        """Shows a finished run, whose reports are in `folder`, in the host's own ways, with secrets masked."""

    def remote(self, repo: Repository) -> Remote:
        return Remote(repo, push_remote(repo))

    def destination(self, repo: Repository) -> Destination:
        """Where `--on-fix push` pushes. Raises RalphError where there is no branch to push to."""
        if branch := current_branch(repo):
            return Destination(branch)
        raise RalphError("No branch is checked out. Switch to one, or name one with --branch.")

    def request(self) -> Request | None:
        """The pull or merge request that this job belongs to."""
        return None

    def has_label(self, label: str) -> bool:
        """Whether the request had this label when the job was started."""
        return False

    def has_fresh_label(self, label: str) -> bool:
        """As `has_label`, unless the host shows that the request may have changed since a person set it."""
        return self.has_label(label)

    def forge(self) -> Forge | None:
        """That request's API."""
        return None


class OtherCi(Host):
    """A CI system that sets `CI` and is not known. Its checkout is clean, so the work tree's changes would be none."""

    invocation = Invocation("manual", in_ci=True)

    def changes(self, repo: Repository) -> ChangeSet:
        notice = "`CI` is set, but not by GitHub or GitLab, so all files are judged. Name a base with --base REF."
        return all_files(repo, notice)
