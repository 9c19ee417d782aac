"""Weighing a claim of completion: every worded criterion needs a file, and every cited file must exist."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.text import one_line
from ralph_ci.goals.control import LONGEST_TEXT, Evidence
from ralph_ci.goals.model import Criterion

# What may follow a cited path: `:3`, `:3-9`, `:3:14`, or as in a link, `#L3` and `#L3-L9`.
_LINE_NUMBERS = re.compile(r"(:[0-9]+([-:][0-9]+)?|#L[0-9]+(-L?[0-9]+)?)$")


class Citable(NamedTuple):
    """Where cited files may lie."""

    root: Path
    workdir: str = ""
    own_folders: tuple[Path, ...] = ()
    """ralph-ci's logs and state: an answer is no evidence for itself."""

    def find(self, cited: str) -> str | None:
        """Gives the path from the root of the file that `cited` names, or None if the project has no such file."""
        without_line_numbers = _LINE_NUMBERS.sub("", cited)
        for name in (cited, without_line_numbers):
            for folder in (self.root / self.workdir, self.root):
                if path := self._project_path(folder / name):
                    return path
        return None

    def _project_path(self, candidate: Path) -> str | None:
        try:
            file = candidate.resolve(strict=True)
            path = file.relative_to(self.root)
        except (OSError, ValueError, RuntimeError):  # missing, outside the root, or a loop of links
            return None
        if any(file.is_relative_to(folder) for folder in self.own_folders):
            return None
        if any(part.lower() == ".git" for part in path.parts):
            return None
        if not file.is_file():
            return None
        return path.as_posix()


def weigh(
    criteria: Sequence[Criterion], claimed: Sequence[Evidence], citable: Citable
) -> tuple[tuple[Criterion, ...], list[str]]:
    """Gives the criteria, each worded one with the evidence that holds for it, and the faults in the claim."""
    paths = {name: citable.find(name) for name in _cited_names(claimed)}
    faults = list(_unknown_number_faults(claimed, len(criteria)))
    weighed = []
    for number, criterion in enumerate(criteria, 1):
        offered = [evidence for evidence in claimed if evidence.criterion == number]
        criterion_faults = list(_evidence_faults(number, criterion, offered, paths))
        faults.extend(criterion_faults)
        if criterion.is_check:  # only running it counts, whatever the agent says
            weighed.append(criterion)
        elif criterion_faults:
            weighed.append(Criterion(criterion.text))
        else:
            weighed.append(_with_evidence(criterion, offered, paths))
    return tuple(weighed), faults


def _cited_names(offered: Sequence[Evidence]) -> list[str]:
    """Each name once, in the order given."""
    names = [name for evidence in offered for name in evidence.files]
    return list(dict.fromkeys(names))


def _unknown_number_faults(claimed: Sequence[Evidence], count: int) -> Iterator[str]:
    for number in sorted({evidence.criterion for evidence in claimed}):
        if not 1 <= number <= count:
            yield f"There is no criterion {number}: they are numbered from 1 to {count}."


def _evidence_faults(
    number: int, criterion: Criterion, offered: Sequence[Evidence], paths: Mapping[str, str | None]
) -> Iterator[str]:
    names = _cited_names(offered)
    for name in names:
        if paths[name] is None:
            yield f"Criterion {number} cites `{one_line(name)}`, which is no file of the project."
    if names or criterion.is_check:
        return
    subject = f'Criterion {number}, "{one_line(criterion.text, 120)}",'
    if offered:
        yield f"{subject} has evidence that cites no file."
    else:
        yield f"{subject} has no evidence."


def _with_evidence(criterion: Criterion, offered: Sequence[Evidence], paths: Mapping[str, str | None]) -> Criterion:
    text = " ".join(evidence.text for evidence in offered)
    files = dict.fromkeys(path for name in _cited_names(offered) if (path := paths[name]))
    return Criterion(criterion.text, evidence=one_line(text, LONGEST_TEXT), files=tuple(files))
