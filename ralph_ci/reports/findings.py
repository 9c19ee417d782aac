"""What each finding means for the verdict, and the order in which reports list them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

from ralph_ci.core.check import UNPARSED
from ralph_ci.core.config import CONFIG_NAMES
from ralph_ci.core.findings import Finding, is_doubt
from ralph_ci.core.results import SETTLED, RunResult, SubagentResult
from ralph_ci.core.text import head_and_tail, one_line, plain

Weight = Literal["failure", "advisory", "warning", "mended"]
"""Worst first. `mended` is a guard violation that was put back, and that a green round followed."""
_RANK = {weight: rank for rank, weight in enumerate(get_args(Weight))}
_LONGEST_MESSAGE = 4_000


class Weighed(NamedTuple):
    """A finding, with what it means for the verdict."""

    finding: Finding
    weight: Weight
    subagent: str

    @property
    def is_open(self) -> bool:
        return self.weight in ("failure", "advisory")

    @property
    def is_aside(self) -> bool:
        """Whether a report may fold it away."""
        return not self.is_open and not is_doubt(self.finding)

    @property
    def rule(self) -> str:
        return one_line(self.finding.rule, 200) or self.finding.source

    @property
    def message(self) -> str:
        return plain(head_and_tail(self.finding.message, _LONGEST_MESSAGE)).strip() or self.rule

    def __str__(self) -> str:
        return f"{self.finding.place}: {self.message}" if self.finding.path else self.message


def weigh(entry: SubagentResult) -> list[Weighed]:
    """The subagent's findings, worst first and otherwise in the checks' order."""
    return worst_first(
        Weighed(finding.as_reported(), _weight(finding, entry), entry.name) for finding in entry.findings
    )


def weigh_audit(result: RunResult) -> list[Weighed]:
    """The audit's findings, worst first."""
    if result.audit is None:
        return []
    return worst_first(
        Weighed(finding.as_reported(), "failure" if finding.level == "error" else "warning", "audit")
        for finding in result.audit.findings
    )


def _weight(finding: Finding, entry: SubagentResult) -> Weight:
    if finding.level != "error":
        return "warning"
    if entry.status in SETTLED:
        return "mended"
    return "failure" if entry.required else "advisory"


def worst_first(findings: Iterable[Weighed]) -> list[Weighed]:
    """Doubts come first among the warnings, so that no limit cuts them off."""
    return sorted(findings, key=lambda item: (_RANK[item.weight], not is_doubt(item.finding)))


def needs_output(findings: Iterable[Weighed]) -> bool:
    """Whether it takes the checks' own output to see what failed."""
    rules = {item.rule for item in findings if item.is_open and item.finding.source == "check"}
    return not rules or UNPARSED in rules


def fitting(findings: Iterable[Weighed], *, count: int, characters: int) -> list[Weighed]:
    """The first of `findings` that stay within a host's limits."""
    kept: list[Weighed] = []
    for item in findings:
        characters -= len(item.finding.path) + min(len(item.finding.message), _LONGEST_MESSAGE)
        if len(kept) == count or characters < 0:
            break
        kept.append(item)
    return kept


def for_code_hosts(result: RunResult) -> list[Weighed]:
    """All findings, worst first, each on a file and line: GitHub and GitLab drop those that have none."""
    of_subagents = (item for entry in result.subagents for item in _with_stand_in(entry))
    return worst_first(map(_placed, [*weigh_audit(result), *of_subagents]))


def _with_stand_in(entry: SubagentResult) -> list[Weighed]:
    """Its findings. One that failed with none, such as a blocked one, gets a stand-in so as not to look clean."""
    findings = weigh(entry)
    if entry.status in SETTLED or any(item.is_open for item in findings):
        return findings
    stand_in = Finding(f"{entry.name}: {entry.status}. {entry.reason}", rule=entry.status, source="loop")
    return [Weighed(stand_in, _weight(stand_in, entry), entry.name), *findings]


def _placed(item: Weighed) -> Weighed:
    """Gives the finding a line. One with no file, or one outside the repository, is put on the config."""
    finding = item.finding
    path_parts = finding.path.split("/")
    if "" in path_parts or ".." in path_parts:
        finding = finding._replace(message=str(finding), path=CONFIG_NAMES[0], line=1)
    elif finding.line is None or finding.line < 1:
        finding = finding._replace(line=1)
    return item._replace(finding=finding)


def fingerprinted(findings: Iterable[Weighed]) -> Iterator[tuple[Weighed, str]]:
    """Each with an id that stays when its line moves. Equal findings get different ids, or hosts would merge them."""
    seen: Counter[tuple[str, ...]] = Counter()
    for item in findings:
        path, _, message, test = item.finding.key
        # In the order of earlier releases, whose ids the hosts still hold.
        key = (item.subagent, path, item.rule, message or item.rule, *test[:-1])
        seen[key] += 1
        identity = ascii((*key, seen[key]))
        yield item, hashlib.sha256(identity.encode()).hexdigest()[:32]
