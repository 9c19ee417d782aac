"""A CI system that sets `CI` and is not known. Its checkout is clean, so the work tree's changes would be none."""

from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.git.changes import all_files
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.base import Host


class OtherCi(Host):
    invocation = Invocation("manual", in_ci=True)

    def changes(self, repo: Repository) -> ChangeSet:
        notice = "`CI` is set, but not by GitHub or GitLab, so all files are judged. Name a base with --base REF."
        return all_files(repo, notice)


def host() -> Host:
    return OtherCi()
