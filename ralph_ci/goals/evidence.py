"""Weighing a claim of completion: every worded criterion needs a file, and every cited file must exist."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.text import one_line
from ralph_ci.goals.control import LONGEST_TEXT, Evidence
from ralph_ci.goals.model import Criterion

_LINE_NUMBERS = re.compile(r"(:[0-9]+([-:][0-9]+)?|#L[0-9]+(-L?[0-9]+)?)$")


class Citable(NamedTuple):
    """Where cited files may lie."""

    root: Path
    workdir: str = ""
    own_folders: tuple[Path, ...] = ()
    """ralph-ci's logs and state: an answer is no evidence for itself."""

    def find(self, cited: str) -> str | None:
        """The path from the root of the project's file that `cited` names."""
        for name in (cited, _LINE_NUMBERS.sub("", cited)):
            for start in (self.root / self.workdir, self.root):
                try:
                    file = (start / name).resolve(strict=True)
                    inside = file.relative_to(self.root)
                except (OSError, ValueError, RuntimeError):
                    continue
                is_ours = any(map(file.is_relative_to, self.own_folders)) or ".git" in map(str.lower, inside.parts)
                if file.is_file() and not is_ours:
                    return inside.as_posix()
        return None


def weigh(
    criteria: Sequence[Criterion], claimed: Sequence[Evidence], citable: Citable
) -> tuple[tuple[Criterion, ...], list[str]]:
    """The criteria, each worded one with the evidence that holds for it; and what is wrong with the rest."""
    found = {cited: citable.find(cited) for evidence in claimed for cited in evidence.files}
    weighed = []
    faults = list(_stray(claimed, len(criteria)))
    for number, criterion in enumerate(criteria, 1):
        own = [evidence for evidence in claimed if evidence.criterion == number]
        cited = list(dict.fromkeys(name for evidence in own for name in evidence.files))
        missing = [name for name in cited if found[name] is None]
        faults.extend(
            f"Criterion {number} cites `{one_line(name)}`, which is no file of the project." for name in missing
        )
        if criterion.is_check:
            weighed.append(criterion)
        elif cited and not missing:
            text = one_line(" ".join(evidence.text for evidence in own), LONGEST_TEXT)
            files = dict.fromkeys(path for name in cited if (path := found[name]))
            weighed.append(Criterion(criterion.text, evidence=text, files=tuple(files)))
        else:
            weighed.append(Criterion(criterion.text))
            lack = "no evidence"
            if own:
                lack = "evidence that cites no file"
            if not missing:
                faults.append(f'Criterion {number}, "{one_line(criterion.text, 120)}", has {lack}.')
    return tuple(weighed), faults


def _stray(claimed: Sequence[Evidence], count: int) -> Iterator[str]:
    for number in sorted({evidence.criterion for evidence in claimed}):
        if not 1 <= number <= count:
            yield f"There is no criterion {number}: they are numbered from 1 to {count}."
