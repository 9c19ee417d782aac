"""The shards of one run, joined into one result."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ralph_ci import __version__
from ralph_ci.core.errors import GREEN, NO_VERDICT, RED
from ralph_ci.core.results import WORST_FIRST, RoundResult, RunResult, SubagentResult, worst_challenge
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import judge_run
from ralph_ci.engine.tally import explanation_of

_MUST_AGREE = {
    "head": "commits",
    "config_digest": "configs or options",
    "changed_files": "change sets",
    "trigger": "triggers",
}
_MOST_DIGITS_OF_N = 5


def shard_folder(position: int) -> str:
    """Where the merged run keeps its copy of a shard's folder."""
    return f"shard-{position + 1}"


def merge_results(shards: Sequence[RunResult]) -> RunResult:
    """Green only with all N shards, at one commit and config, each green with no fixes."""
    parts_by_name: dict[str, list[SubagentResult]] = {}
    for position, shard in enumerate(shards):
        for entry in shard.subagents:
            parts_by_name.setdefault(entry.name, []).append(_with_logs_in(shard_folder(position), entry))
    subagents = tuple(_joined(parts) for parts in parts_by_name.values())
    fixed_files = _all_paths(shard.fixed_files for shard in shards)
    objections = list(_objections(shards))

    # Shards can't see each other's fixes, so no check has judged them together.
    has_red_shard = any(shard.exit_code == RED for shard in shards)
    audited = next((shard for shard in shards if shard.audit), shards[0])
    outcome = judge_run(
        subagents,
        audit=audited.audit,
        undelivered=has_red_shard or bool(fixed_files),
        stopped_with=NO_VERDICT if objections else None,
    )
    open_failures = max(outcome.open_failures, 1) if has_red_shard and not fixed_files else outcome.open_failures
    return shards[0]._replace(
        status=outcome.status,
        exit_code=outcome.exit_code,
        open_failures=open_failures,
        subagents=subagents,
        fixed_files=fixed_files,
        undelivered_files=fixed_files,
        reason=" ".join(objections),
        delivery="",
        notices=tuple(dict.fromkeys(notice for shard in shards for notice in shard.notices)),
        seconds=max(shard.seconds for shard in shards),
        shard="",
        sandbox=all(shard.sandbox for shard in shards),
        audit=audited.audit,
        audit_summary=audited.audit_summary,
        version=__version__,
    )


def _all_paths(lists: Iterable[Sequence[str]]) -> tuple[str, ...]:
    return tuple(sorted({path for paths in lists for path in paths}))


def _with_logs_in(folder: str, entry: SubagentResult) -> SubagentResult:
    rounds = (played._replace(folder=played.folder and f"{folder}/{played.folder}") for played in entry.rounds)
    return entry._replace(rounds=tuple(rounds))


def _label(shard: RunResult) -> str:
    return shard.shard or "1/1"


def _objections(shards: Sequence[RunResult]) -> Iterator[str]:
    """Why these shards together give no verdict."""
    yield from _objections_to_the_split(Counter(_label(shard) for shard in shards))
    for field, what in _MUST_AGREE.items():
        if len({getattr(shard, field) for shard in shards}) > 1:
            yield f"The shards ran on different {what}. Run them all again, in one pipeline."
    for shard in shards:
        if shard.exit_code not in (GREEN, RED):
            yield f"Shard {_label(shard)} gave no verdict. {shard.reason}".strip()


def _objections_to_the_split(labels: Counter[str]) -> Iterator[str]:
    totals = {label.partition("/")[2] for label in labels}
    total = min(totals)
    if len(totals) > 1 or not total.isdecimal() or len(total) > _MOST_DIGITS_OF_N:
        yield f"The folders are not shards of one split: {some_paths(sorted(labels))}. Give every job the same N."
    else:
        expected = [f"{number}/{int(total)}" for number in range(1, int(total) + 1)]
        if missing := [label for label in expected if label not in labels]:
            yield f"Shard {some_paths(missing)} is missing. Look at that job, and give `merge` every shard's folder."
    if twice := sorted(label for label, count in labels.items() if count > 1):
        yield f"Shard {some_paths(twice)} was given twice."


def _joined(parts: Sequence[SubagentResult]) -> SubagentResult:
    """One subagent's entries from several shards, with the status and reason of the worst."""
    worst = min(parts, key=lambda part: WORST_FIRST.index(part.status))
    costs = [part.cost for part in parts if part.cost is not None]
    repairs = tuple(repair for part in parts for repair in part.repairs)
    challenges = tuple(challenge for part in parts for challenge in part.challenges)
    return worst._replace(
        files=_all_paths(part.files for part in parts),
        verified=any(part.verified for part in parts),
        cached=all(part.cached for part in parts),
        open_failures=sum(part.open_failures for part in parts),
        changed_files=sum(part.changed_files for part in parts),
        agent_calls=sum(part.agent_calls for part in parts),
        tokens=sum(part.tokens for part in parts),
        findings=tuple(dict.fromkeys(finding for part in parts for finding in part.findings)),
        rounds=_renumbered_rounds(parts),
        required=any(part.required for part in parts),
        check_failing=any(part.check_failing for part in parts),
        fixed_files=_all_paths(part.fixed_files for part in parts),
        tokens_estimated=any(part.tokens_estimated for part in parts),
        cost=sum(costs) if costs else None,
        cost_estimated=any(part.cost_estimated for part in parts),
        unjudged_files=_all_paths(part.unjudged_files for part in parts),
        repairs=repairs,
        explanation=explanation_of(part.explanation for part in parts),
        challenge=worst_challenge(challenges),
        challenges=challenges,
        proposals=tuple(proposal for part in parts for proposal in part.proposals),
        calls_saved=sum(part.calls_saved for part in parts),
        seconds=max(part.seconds for part in parts),
    )


def _renumbered_rounds(parts: Sequence[SubagentResult]) -> tuple[RoundResult, ...]:
    """Each shard counts its rounds and loops from 1; here they are counted on."""
    rounds: list[RoundResult] = []
    loop_numbers: dict[tuple[int, int], int] = {}
    for position, part in enumerate(parts):
        for played in part.rounds:
            loop_number = loop_numbers.setdefault((position, played.loop), len(loop_numbers) + 1)
            rounds.append(played._replace(number=len(rounds) + 1, loop=loop_number))
    return tuple(rounds)
