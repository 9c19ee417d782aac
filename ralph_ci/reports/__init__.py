"""A run's result in every format. A new format is one module with a pure `render`, and one line in `FORMATS`."""

from importlib import import_module
from pathlib import Path

from ralph_ci.core.results import RunResult
from ralph_ci.reports.folder import PAGE_FILE, RUN_FILE, Logs, read_run
from ralph_ci.reports.formats import markdown
from ralph_ci.system.files import write_whole
from ralph_ci.system.masking import mask_values

__all__ = ["FORMATS", "read_run", "render", "render_comment", "suggestion_note", "write_reports"]

FORMATS = {
    "json": RUN_FILE,
    "junit": "junit.xml",
    "markdown": "summary.md",
    "codequality": "codequality.json",
    "sarif": "results.sarif",
    "html": PAGE_FILE,
}
"""Each format's name, which is also its module's in `formats/`, and its file."""


def render(name: str, result: RunResult, folder: Path) -> bytes:
    """`result` in the format `name`, with secrets masked. `folder` is read only for the logs that a format shows."""
    return _render_masked(name, mask_values(result), folder)


def render_comment(result: RunResult, folder: Path, fix_step: str) -> str:
    """The Markdown summary, with `fix_step` in place of the advice to fetch the patch."""
    return markdown.render(mask_values(result), Logs(folder), fix_step).decode()


def suggestion_note(result: RunResult, path: str) -> str:
    return markdown.suggestion_note(mask_values(result), path)


def write_reports(result: RunResult, folder: Path) -> None:
    """Writes `result` into `folder` in every format, with secrets masked."""
    masked = mask_values(result)
    for name, file in FORMATS.items():
        write_whole(folder / file, _render_masked(name, masked, folder))


def _render_masked(name: str, masked: RunResult, folder: Path) -> bytes:
    """Formats cut and escape text, after which a secret would not be found. So they only ever see a masked result."""
    module = import_module(f"{__name__}.formats.{name}")
    content: bytes = module.render(masked, Logs(folder))
    return content
