"""`ralph-ci merge`: the shards' folders, joined into one run's."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ralph_ci.core.errors import UsageError
from ralph_ci.core.results import PATCH_FILE, PROPOSAL_FILE, RunResult
from ralph_ci.engine.merging import merge_results, shard_folder
from ralph_ci.hosts import detect_host
from ralph_ci.reports import write_reports
from ralph_ci.reports.folder import read_run
from ralph_ci.reports.wording import has_proposal
from ralph_ci.system.files import write_whole

_START_OF_A_FILES_DIFF = re.compile(rb"^(?=diff --git )", re.MULTILINE)


def merge_folders(folders: Sequence[Path], out: Path) -> RunResult:
    """Writes the joined reports into `out`, with a copy of each shard's folder, and tells the host."""
    originals = [folder.resolve() for folder in folders]
    if any(out.resolve().is_relative_to(folder) for folder in originals):
        raise UsageError("--out lies inside a shard's folder. Choose another folder.")
    copies = [out / shard_folder(position) for position in range(len(folders))]
    if any(copy.resolve() in originals for copy in copies):
        raise UsageError("--out holds the shards' own folders. Choose another folder.")

    shards = [read_run(folder) for folder in folders]
    result = merge_results(shards)
    out.mkdir(parents=True, exist_ok=True)
    for folder, copy in zip(folders, copies, strict=True):
        shutil.copytree(folder, copy, ignore=_links, dirs_exist_ok=True)

    with_fixes = [copy for shard, copy in zip(shards, copies, strict=True) if shard.fixed_files]
    with_proposals = [copy for shard, copy in zip(shards, copies, strict=True) if has_proposal(shard)]
    for name, holders, verb in ((PATCH_FILE, with_fixes, "fixed"), (PROPOSAL_FILE, with_proposals, "would change")):
        patch = _joined_patch([holder / name for holder in holders])
        (out / name).unlink(missing_ok=True)
        if patch is None:
            notice = f"Shards {verb} the same file in different ways, so each keeps its own {name}, in shard-N/."
            result = result._replace(notices=(*result.notices, notice))
        elif patch:
            write_whole(out / name, patch)

    write_reports(result, out)
    detect_host().announce(result, out)
    return result


def _links(folder: str, names: list[str]) -> list[str]:
    """An artifact's links could lead anywhere."""
    return [name for name in names if os.path.islink(os.path.join(folder, name))]


def _joined_patch(patches: Sequence[Path]) -> bytes | None:
    """None where two of them change the same file in different ways."""
    diffs_by_header: dict[bytes, bytes] = {}
    for patch in patches:
        if not patch.is_file():
            continue
        for diff in filter(None, _START_OF_A_FILES_DIFF.split(patch.read_bytes())):
            header = diff.partition(b"\n")[0]
            if diffs_by_header.setdefault(header, diff) != diff:
                return None
    return b"".join(diffs_by_header.values())
