"""`ralph-ci accept`: putting an agent's findings into the baseline."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.commands.report import find_run_folder
from ralph_ci.app.config_loading import open_repository
from ralph_ci.core.config import BASELINE_NAME, MAX_BASELINE_BYTES
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import RUN_FILE, RunResult
from ralph_ci.core.text import and_more, one_line, printable_path
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import WorkTreeFiles
from ralph_ci.memory.accepted import Accepted, FileText, read_accepted
from ralph_ci.memory.baseline import Baseline
from ralph_ci.reports.folder import read_run
from ralph_ci.system.files import write_whole
from ralph_ci.worktree.lock import held_by_outer_run, work_tree_lock

LONGEST_REASON = 1_000
_MOST_LISTED = 20


class OpenFinding(NamedTuple):
    subagent: str
    finding: Finding


def accept(place: str, reason: str, run: str | None, state_dir: Path | None) -> list[OpenFinding]:
    """Accepts the findings at `place`, which is PATH or PATH:LINE, and gives them. Without `run`, the last run's."""
    repo = open_repository()
    if held_by_outer_run(repo):
        raise UsageError("An agent or a check can't accept a finding. Use a terminal of your own.")
    folder = find_run_folder(run, state_dir)
    result = read_run(folder)
    candidates = _open_findings(result)
    chosen = _findings_at(repo, place, candidates)
    reason = one_line(reason, LONGEST_REASON)
    if not reason:
        raise UsageError(f"Say why with --reason TEXT, for whoever reviews the baseline.\n{_list(chosen)}")

    path = chosen[0].finding.path
    text = FileText.read(repo.root, path)
    if text is None:
        raise UsageError(f"{printable_path(path)} is no file of the project, so no acceptance can hold on to it.")
    if run:
        is_as_judged = _is_as_in_commit(repo, path, result)
    else:
        is_as_judged = (repo.root / path).stat().st_mtime <= (folder / RUN_FILE).stat().st_mtime
    if not is_as_judged:
        raise UsageError(f"{printable_path(path)} is not as that run left it, so its lines may have moved. Run again.")

    _add_to_baseline(repo, [text.accept(subagent, finding, reason) for subagent, finding in chosen])
    return chosen


def _open_findings(result: RunResult) -> list[OpenFinding]:
    candidates = []
    for entry in result.subagents:
        for finding in entry.findings:
            if finding.source == "agent" and finding.level == "error" and finding.path:
                candidates.append(OpenFinding(entry.name, finding))
    return candidates


def _findings_at(repo: Repository, place: str, candidates: Sequence[OpenFinding]) -> list[OpenFinding]:
    if not candidates:
        raise UsageError(
            "Nothing to accept: that run has no open finding of an agent on a file. "
            "For the failures of checks, there is `ralph-ci baseline`."
        )
    if not place:
        raise UsageError(f"Name the finding by PATH or PATH:LINE.\n{_list(candidates)}")
    readings: list[tuple[str, int | None]] = [(place, None)]
    if match := re.fullmatch(r"(.+):([0-9]{1,9}):?", place):
        readings.append((match[1], int(match[2])))
    for name, line in readings:
        # From the current folder, or from the root as the reports print it.
        for path in (repo.relative(Path(name)), name):
            chosen = [item for item in candidates if item.finding.path == path and line in (None, item.finding.line)]
            if chosen:
                return chosen
    raise UsageError(f"Nothing to accept at {printable_path(place)}.\n{_list(candidates)}")


def _list(candidates: Sequence[OpenFinding]) -> str:
    lines = ["Open:"]
    for subagent, finding in candidates[:_MOST_LISTED]:
        lines.append(f"  {one_line(str(finding))} ({one_line(subagent)})")
    lines += [f"  {rest}" for rest in and_more(len(candidates) - _MOST_LISTED, "`ralph-ci report --format json`")]
    return "\n".join(lines)


def _is_as_in_commit(repo: Repository, path: str, result: RunResult) -> bool:
    """For a run from another machine: whether the file here is the one that it judged."""
    commit = repo.commit_id(result.head or "")
    if commit is None or path in result.fixed_files:
        return False
    return repo.ask("--literal-pathspecs", "diff", "--quiet", "--no-ext-diff", commit, "--", path) is not None


def _add_to_baseline(repo: Repository, entries: Sequence[Accepted]) -> None:
    with work_tree_lock(repo):
        stored = WorkTreeFiles(repo).read(BASELINE_NAME, MAX_BASELINE_BYTES + 1)
        baseline = Baseline(stored)
        # Accepting again only changes the reason.
        by_finding = {entry._replace(reason=""): entry for entry in [*read_accepted(stored), *entries]}
        write_whole(repo.root / BASELINE_NAME, baseline.render(by_finding.values()))
