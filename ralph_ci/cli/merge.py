"""`ralph-ci merge`."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from ralph_ci.cli.common import FOLDER, format_option
from ralph_ci.cli.output import show_result
from ralph_ci.core.errors import UsageError
from ralph_ci.core.results import RunResult
from ralph_ci.engine.merging import merge_results, shard_folder
from ralph_ci.hosts import detect_host
from ralph_ci.reports import read_run, write_reports
from ralph_ci.system.files import write_whole


@click.command("merge")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=FOLDER)
@click.option("--out", type=FOLDER, required=True, help="For the joined reports.")
@format_option
def command(folders: Sequence[Path], out: Path, output_format: str) -> int:
    """Join the folders of `run --shard I/N`. Green only with all N, at one commit and config, each with no fixes.

    \b
    Example:
      ralph-ci merge shard-1 shard-2 shard-3 --out reports
    """
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise UsageError("--out lies inside a shard's folder. Choose another folder.")
    shards = [read_run(folder) for folder in folders]
    result = merge_results(shards)
    out.mkdir(parents=True, exist_ok=True)
    copies = [out / shard_folder(position) for position in range(len(folders))]
    if any(copy.resolve() == folder.resolve() for copy in copies for folder in folders):
        raise UsageError("--out holds the shards' own folders. Choose another folder.")
    for folder, copy in zip(folders, copies, strict=True):
        shutil.copytree(folder, copy, ignore=_links, dirs_exist_ok=True)
    result = _with_patch(result, shards, copies, out / "fixes.patch")
    write_reports(result, out)
    detect_host().announce(result, out)
    return show_result(result, out, output_format)


def _links(folder: str, names: list[str]) -> list[str]:
    """An artifact's links could lead anywhere."""
    return [name for name in names if os.path.islink(os.path.join(folder, name))]


def _with_patch(result: RunResult, shards: Sequence[RunResult], folders: Sequence[Path], target: Path) -> RunResult:
    target.unlink(missing_ok=True)
    patches = [folder / "fixes.patch" for shard, folder in zip(shards, folders, strict=True) if shard.fixed_files]
    contents = (patch.read_bytes() for patch in patches if patch.is_file())
    by_file = dict.fromkeys(
        part for content in contents for part in re.split(rb"(?m)^(?=diff --git )", content) if part
    )
    if len(by_file) != len({part.partition(b"\n")[0] for part in by_file}):
        notice = "Shards fixed the same file in different ways, so each keeps its own fixes.patch, in shard-N/."
        return result._replace(notices=(*result.notices, notice))
    if by_file:
        write_whole(target, b"".join(by_file))
    return result
