"""What a person should do after a run. The sentences may hold foreign text."""

from ralph_ci.core.audit import ALLOWING_FLAG, ALLOWING_LABEL, ALLOWING_VARIABLE, TARGET_CONFIG_INVALID
from ralph_ci.core.errors import GOAL_UNFINISHED
from ralph_ci.core.results import PATCH_FILE, PROPOSAL_FILE, RunResult, Status, SubagentResult
from ralph_ci.core.text import some_paths
from ralph_ci.reports.wording import audit_failed, fails_for_delivery, has_proposal, is_goal, names_of

_ADVICE: dict[Status, str] = {
    "error": "Mend what kept {} from giving a verdict, then run again.",
    "blocked": "Clear the blocker that stopped {}, then run again.",
    "oscillating": "Edits of {} undo each other: make the task, the `fix` commands and the checks agree.",
    "stalled": "Fix by hand what {} left open, or give the agent what it lacks in its `prompt`.",
    "budget_limited": "Run {} again to go on from here, or raise `tokens`, `max_cost` or `max_calls`.",
    "exhausted": "Run {} again to go on from here, or raise `max_rounds` or `time_limit`.",
}
_LOCAL_TRIGGERS = ("manual", "commit", "pre-push")
_STALLED_AT_A_TERMINAL = "Fix by hand what {} left open, or give the agent what it lacks with `--context`."
_ADVICE_FOR_AGENTS_FINDINGS = (
    "Fix by hand what {} left open, or let it stay: `ralph-ci accept PATH:LINE --reason TEXT`."
)
_ADVICE_FOR_A_CHALLENGE = "Read the challenge's test in {}. Mend the code if it is right, and delete it if it is wrong."
_ADVICE_BESIDE_A_PROPOSAL = "If the tests are right as they are, mend the code that {} left failing."
_ADVICE_WITHOUT_AGENT = "Fix by hand what {} left open, then run again."


def next_steps(result: RunResult, *, has_patch: bool, fix_step: str = "") -> list[str]:
    """What a person should do, most pressing first; empty for a green run that changed nothing."""
    steps = [_step_for_proposal(result, has_patch)] if has_proposal(result) else []
    if result.exit_code == GOAL_UNFINISHED:
        return [*steps, "Go on with `ralph-ci goal resume`."]
    findings = result.audit.findings if result.audit else ()
    refused = {finding.rule for finding in findings if finding.level == "error"}
    if TARGET_CONFIG_INVALID in refused:
        steps.append(f"Mend the config on the target branch. If this request does that, {_how_to_allow(result)}.")
    if audit_failed(result) and refused != {TARGET_CONFIG_INVALID}:
        steps.append(f"Undo the edits that the audit lists. If they are meant, {_how_to_allow(result)}.")
    if not is_goal(result):
        steps += _steps_for_failures(result)
    if step := fix_step or _step_for_changes(result, has_patch):
        steps.append(step)
    return steps


def _step_for_proposal(result: RunResult, has_patch: bool) -> str:
    opening = "Read the proposed change to the tests. If you agree,"
    if result.trigger in _LOCAL_TRIGGERS:
        return f"{opening} `git apply` the file `{PROPOSAL_FILE}` of the run's folder, from the root, and run again."
    after = f" after `{PATCH_FILE}`" if has_patch else ""
    return f"{opening} get `{PROPOSAL_FILE}` from this job's artifact, `git apply` it{after}, and commit."


def _steps_for_failures(result: RunResult) -> list[str]:
    """One step for all the subagents that need the same."""
    by_advice: dict[str, list[SubagentResult]] = {}
    for entry in result.subagents:
        if entry.fails_the_run and entry.status != "interrupted":
            template = _advice_template(entry, at_a_terminal=result.trigger == "manual")
            by_advice.setdefault(template, []).append(entry)
    steps = [template.format(names_of(entries)) for template, entries in by_advice.items()]
    if result.status == "interrupted":
        steps.append("Run again for a verdict.")
    return steps


def _how_to_allow(result: RunResult) -> str:
    if result.trigger == "pr":
        return (
            f"a person adds the label `{ALLOWING_LABEL}` to the request (on GitHub anew after each push), "
            "and starts a new pipeline if none starts"
        )
    if result.trigger in ("commit", "pre-push"):
        return f"a person allows them with `{ALLOWING_VARIABLE}=1` before the git command"
    return f"a person allows them with `{ALLOWING_FLAG}`"


def _step_for_changes(result: RunResult, has_patch: bool) -> str:
    files = some_paths(result.undelivered_files or result.fixed_files, 20 if is_goal(result) else 3)
    local = result.trigger in _LOCAL_TRIGGERS
    all_delivered = bool(result.delivery) and not result.undelivered_files
    if not files or all_delivered:
        return ""
    if not has_patch:
        return f"Look at {files} in the work tree: the run left changes there that no patch holds."
    if fails_for_delivery(result) and local:
        return f"Review the fixes to {files}, stage them and commit. `git apply fixes.patch` makes them elsewhere."
    if fails_for_delivery(result):
        return f"Get `fixes.patch` from this job's artifact, `git apply` it, review the fixes to {files} and commit."
    if not local:
        where = "`fixes.patch` in this job's artifact holds them"
    elif is_goal(result):
        where = "`fixes.patch` holds them, and `ralph-ci undo` takes back those of this call"
    else:
        where = "`ralph-ci undo` takes them back"
    return f"Review the changes {'made so far ' if result.exit_code else ''}to {files}; {where}."


def next_step_for(entry: SubagentResult) -> str:
    """The next step for one subagent that did not converge."""
    step = _advice_template(entry).format(names_of([entry]))
    return (
        f"`{PROPOSAL_FILE}` has a change to the tests; `git apply` it if you agree. {step}" if entry.proposals else step
    )


def _advice_template(entry: SubagentResult, *, at_a_terminal: bool = False) -> str:
    if entry.challenge == "failed":
        return _ADVICE_FOR_A_CHALLENGE
    if entry.proposals:
        return _ADVICE_BESIDE_A_PROPOSAL
    sources = {finding.source for finding in entry.findings if finding.level == "error" and finding.path}
    if entry.status == "stalled" and sources == {"agent"} and not entry.check_failing:
        return _ADVICE_FOR_AGENTS_FINDINGS
    if entry.status in ("stalled", "exhausted") and entry.open_failures and not entry.agent_calls:
        return _ADVICE_WITHOUT_AGENT
    if entry.status == "stalled" and at_a_terminal:
        return _STALLED_AT_A_TERMINAL
    return _ADVICE.get(entry.status, "Run {} again.")
