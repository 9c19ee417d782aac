"""A run's result in every format. A new format is one module with a pure `render`, named in `REPORT_FILES`."""

from importlib import import_module
from pathlib import Path

from ralph_ci.core.masking import mask_values
from ralph_ci.core.results import REPORT_FILES, RunResult
from ralph_ci.reports.folder import Logs
from ralph_ci.system.files import write_whole


def render(name: str, result: RunResult, folder: Path) -> bytes:
    """`result` in the format `name`, with secrets masked. `folder` is read only for the logs that a format shows."""
    return _render_masked(name, mask_values(result), folder)


def render_comment(result: RunResult, folder: Path, fix_step: str) -> str:
    """The Markdown summary, with `fix_step` in place of the advice to fetch the patch."""
    from ralph_ci.reports.formats import markdown

    return markdown.render(mask_values(result), Logs(folder), fix_step).decode()


def suggestion_note(result: RunResult, path: str) -> str:
    from ralph_ci.reports.formats import markdown

    return markdown.suggestion_note(mask_values(result), path)


def write_reports(result: RunResult, folder: Path) -> None:
    """Writes `result` into `folder` in every format, with secrets masked."""
    masked = mask_values(result)
    for name, file in REPORT_FILES.items():
        write_whole(folder / file, _render_masked(name, masked, folder))


def format_modules() -> list[str]:
    """The modules that `write_reports` will load. A hook with nothing to run loads none."""
    return [f"{__name__}.formats.{name}" for name in REPORT_FILES]


def _render_masked(name: str, masked: RunResult, folder: Path) -> bytes:
    """Formats cut and escape text, after which a secret would not be found. So they only ever see a masked result."""
    content: bytes = import_module(f"{__name__}.formats.{name}").render(masked, Logs(folder))
    return content
