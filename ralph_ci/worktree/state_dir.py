"""The state folder's layout: what is kept where. `memory.store` has `cache/`."""

from pathlib import Path
from typing import NamedTuple


class StateDir(NamedTuple):
    path: Path
    shelter: Path | None = None
    """Holds the only copies of people's files instead, where `git clean` could take `path`."""

    @property
    def conversations(self) -> Path:
        """The stop hook's marks."""
        return self.path / "conversations"

    @property
    def marked_copies(self) -> Path:
        """The contents that those marks hold."""
        return self.path / "marked-copies"

    @property
    def readings(self) -> Path:
        """A file that says which of those contents each uncommitted file had when it was last marked."""
        return self.path / "readings.json"

    @property
    def failed_checks(self) -> Path:
        """A file that names the checks under which files changed after they had failed."""
        return (self.shelter or self.path) / "failed-checks.json"

    @property
    def goals(self) -> Path:
        return self.path / "goals"

    @property
    def last_run(self) -> Path:
        """A file that names the newest run's folder."""
        return self.path / "last-run"

    @property
    def undo_records(self) -> Path:
        return (self.shelter or self.path) / "undo"

    def undo_record(self, run_id: str) -> Path:
        return self.undo_records / run_id

    def rescue(self, run_id: str, occasion: str | Path) -> Path:
        """Where a run saves what it overwrites or takes back."""
        return (self.shelter or self.path) / "rescued" / run_id / occasion
