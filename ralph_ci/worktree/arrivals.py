"""What a pull, merge, rebase or switch has brought since a mark, which is nobody's edit in this work tree.

A commit was there already if a branch had it at the mark, or if a remote or a tag has it and no reflog says that it
was made here since. Every other commit is new work.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import EXECUTABLE, FILE, Content, FileChange, FileState, diff
from ralph_ci.git.disk import keep_copy
from ralph_ci.git.patches import merged_content
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.worktree.marks import Mark, MarkedTree

# How a reflog speaks of a commit that was made here, or that left from here.
_MADE_HERE = regex(
    r"(commit|cherry-pick|revert|am|update by push)\b|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):"
    r"|(merge|pull)\b.*: Merge made by"
)
_SWITCHED = "checkout: moving from "
_MOST_MOVES = 1_000


def with_arrivals(tree: MarkedTree, head: str | None) -> MarkedTree:
    """`tree` as it would be now, at `head`, had nobody edited a file or made a commit."""
    repo, mark = tree.repo, tree.mark
    merging = repo.commit_id("MERGE_HEAD")
    if head is None or (head == mark.head and not merging):
        return tree
    for old, new in _steps(repo, mark, [head, merging] if merging else [head]):
        changes = diff(CommitTree(repo, old), CommitTree(repo, new))
        held = tree.states(changes)
        tree = tree.changed({path: _merged(tree, held[path], change) for path, change in changes.items()})
    return tree


def _steps(repo: Repository, mark: Mark, heads: Sequence[str]) -> Iterator[tuple[str | None, str | None]]:
    """Pairs of commits, whose differences lead from the mark's commit to `heads` without the new work."""
    switches = _switches(repo, mark)
    own = _new_work(repo, mark, [*heads, *switches])
    start = next((commit for commit in switches if commit not in own), mark.head)
    if start != mark.head:
        yield mark.head, start

    taken = [start] if start else []
    for commit in _nearest_outside(own, heads):
        shared = repo.ask("merge-base", commit, *taken) if taken else None
        if shared == commit:
            continue
        yield shared, commit
        # New work that was pushed comes back below a colleague's commit.
        for below in _rev_list(repo, [commit], taken) if own else ():
            if len(own.get(below, ())) == 1:
                yield below, own[below][0]
        taken.append(commit)


def _switches(repo: Repository, mark: Mark) -> list[str]:
    """The commits that were switched to since `HEAD` last stood at the mark's, newest first."""
    switches: list[str] = []
    for commit, message in _reflog(repo, f"--max-count={_MOST_MOVES}", "HEAD"):
        if commit == mark.head:
            return switches
        if message.startswith(_SWITCHED):
            switches.append(commit)
    return []


def _new_work(repo: Repository, mark: Mark, heads: Sequence[str]) -> dict[str, list[str]]:
    """The commits that lead to `heads` and were not there already, each with its parents."""
    known = [commit for commit in (mark.head, *mark.branches, *mark.other_heads.values()) if commit]
    unknown = _rev_list(repo, heads, known)
    if not unknown:
        return {}
    unpublished = _rev_list(repo, heads, [*known, "FETCH_HEAD"], "--not", "--remotes", "--tags", "--not")
    moves = _reflog(repo, f"--max-age={mark.taken_ns // 10**9}", "--all")
    made_here = {commit for commit, message in moves if _MADE_HERE.match(message)}
    return {commit: parents for commit, parents in unknown.items() if commit in unpublished or commit in made_here}


def _nearest_outside(own: Mapping[str, Sequence[str]], heads: Sequence[str]) -> list[str]:
    """The commits on which the new work rests."""
    reached = dict.fromkeys(heads)
    queue = list(heads)
    for commit in queue:
        parents = [parent for parent in own.get(commit, ()) if parent not in reached]
        reached.update(dict.fromkeys(parents))
        queue += parents
    return [commit for commit in reached if commit not in own]


def _rev_list(repo: Repository, heads: Sequence[str], without: Collection[str], *options: str) -> dict[str, list[str]]:
    """Each commit with its parents, newest first."""
    revisions = "".join(f"{line}\n" for line in [*heads, *(f"^{commit}" for commit in without)])
    command = ("rev-list", "--ignore-missing", "--topo-order", "--parents", *options, "--stdin")
    lines = map(str.split, repo.git(*command, stdin=revisions.encode()).decode().splitlines())
    return {commit: parents for commit, *parents in lines}


def _reflog(repo: Repository, *options: str) -> list[tuple[str, str]]:
    """Each entry's commit and message, newest first."""
    log = repo.ask("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", *options, "--") or ""
    return [line.partition(" ")[::2] for line in log.split("\n") if line]


def _merged(tree: MarkedTree, held: FileState | None, change: FileChange) -> FileState | None:
    """`held` with `change` in it. Where the two conflict the change wins, so to overrule it is an edit."""
    old, new = change.old, change.new
    if held in (old, new) or not (held and old and new) or {held.mode, old.mode, new.mode} - {FILE, EXECUTABLE}:
        return new
    base, ours, theirs = (Content(state.mode, tree.load(change.path, state)) for state in (old, held, new))
    merged = merged_content(tree.repo, base, ours, theirs)
    if merged is theirs:  # as for a binary file
        return new
    name = keep_copy(tree.copies, tree.repo.id_of(merged.data), merged.data)
    return FileState(held.mode if old.mode == new.mode else new.mode, name)
