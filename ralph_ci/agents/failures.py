"""Telling failures apart, and saying for each what to do next."""

import re
from collections.abc import Sequence

from ralph_ci.agents.preset import Preset
from ralph_ci.agents.transcript import Cause, CliError
from ralph_ci.core.agent import AgentFailure
from ralph_ci.core.text import one_line

# In the round's folder. A call that is repeated appends to them.
STDOUT_LOG = "agent-stdout.log"
STDERR_LOG = "agent-stderr.log"

_CHARACTERS_SEARCHED = 4_000
# A 4xx or 5xx at the start of a message, or behind a word such as `status`: not any number that looks like one.
_STATUS = re.compile(r"""(?:^|\b(?:status|statusCode|HTTP|code|error)\b["':= (]{1,4})([45]\d\d)\b""", re.IGNORECASE)
# These two come with statuses that usually mean something else: 400 and 429.
_PLAN_LIMIT = re.compile(
    r"usage.?limit|hit your [\w -]{0,30}limit|insufficient.quota|quota_exceeded|credit balance is too low|billing_error"
    r"|out of (?:credits|usage)|TerminalQuota|exhausted your|check your plan(?!.*retry in)"
    r"|not included in your \w+ usage",
    re.IGNORECASE | re.DOTALL,
)
_KEY = re.compile(
    r"api.?key (?:is |was )?(?:not valid|invalid|missing|expired)|(?:invalid|incorrect|no) (?:x-)?api.?key"
    r"|authentication.?(?:failed|required|error)|no authentication|unauthenticated|unauthorized|ProviderAuthError"
    r"|not (?:logged|signed) in|(?:log|sign) ?in again|missing environment variable|keychain is locked",
    re.IGNORECASE,
)
# Cursor's word for what passes, unless there is no network at all; and its race with a call beside it.
_PASSES = re.compile(r"\bRetriableError\b(?!.*(?:ENOTFOUND|EAI_AGAIN|ECONNREFUSED))|ENOENT.*rename.*cli-config\.json")
_TOO_LONG = re.compile(
    r"too.(?:long|large|many tokens)|context.(?:length|window|limit|size)|token (?:count|limit)",
    re.IGNORECASE,
)
_WITHOUT_STATUS: dict[Cause, re.Pattern[str]] = {
    "connection": re.compile(
        r"ECONN[A-Z]+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(?:HOST|NET)UNREACH|connection.?(?:error|failed|refused|reset)"
        r"|(?:cannot|unable to|failed to) (?:connect|reach)|fetch failed|error sending request|getaddrinfo",
        re.IGNORECASE,
    ),
    "busy": re.compile(
        r"rate.?limit|too many requests|overloaded|high demand|at capacity|resource.exhausted|RetryableQuota"
        r"|(?:service|temporarily).?unavailable|\[unavailable\]|internal.?server.?error|bad.?gateway",
        re.IGNORECASE,
    ),
    "request": re.compile(
        r"model.?not.?found|(?:unknown|invalid|cannot use this) model|model .{1,100} not (?:found|available)"
        r"|BadRequestError|NotFoundError|invalid_request_error",
        re.IGNORECASE,
    ),
}
_BAD_USAGE = re.compile(
    r"(?:unknown|unexpected|unrecogni[sz]ed) (?:option|argument|flag|feature)|invalid (?:value|choice)"
    r"|option .* is invalid",
    re.IGNORECASE,
)


def cause_of(error: CliError) -> Cause | None:
    words = error.words[:_CHARACTERS_SEARCHED]
    status = _status_of(error)
    if "Reached maximum budget" in words or "error_max_budget_usd" in words:
        return "cost_cap"
    if error.cause:
        return error.cause
    if status == 402 or _PLAN_LIMIT.search(words):
        return "plan_limit"
    if status in (401, 403) or _KEY.search(words):
        return "key"
    if "Run Everything" in words:
        return "forbidden_mode"
    if _PASSES.search(words):
        return "busy"
    cause = _cause_by_status_or_words(status, words)
    if "NonRetriableError" in words and cause in ("busy", "connection"):
        return None
    return cause


def _cause_by_status_or_words(status: int | None, words: str) -> Cause | None:
    if status and status >= 400:
        return "busy" if status in (408, 409, 429) or status >= 500 else "request"
    return next((cause for cause, sign in _WITHOUT_STATUS.items() if sign.search(words)), None)


def _status_of(error: CliError) -> int | None:
    """The HTTP status that the CLI gave in a field of its own, or else in its message."""
    if error.status:
        return error.status
    match = _STATUS.search(error.words[:_CHARACTERS_SEARCHED])
    return int(match[1]) if match else None


def _is_too_large(error: CliError) -> bool:
    return _status_of(error) == 413 or bool(_TOO_LONG.search(error.words[:_CHARACTERS_SEARCHED]))


def explain(preset: Preset, error: CliError, cause: Cause | None) -> AgentFailure:
    name = preset.name
    words = one_line(error.words, 400).rstrip(".")
    if error.status and str(error.status) not in words:
        words += f" (HTTP {error.status})"
    match cause:
        case "cost_cap":
            return AgentFailure(
                "over_budget", f"{name} stopped at its part of `max_cost`. Raise that, or lower `batch`."
            )
        case "plan_limit":
            step = "Wait until it resets, raise it, or use another agent with --agent."
            return AgentFailure("fatal", f"{name} has reached a usage limit of its plan or account: {words}. {step}")
        case "key":
            return AgentFailure("key_refused", f"{name} has no valid key or login: {words}. {preset.sign_in}")
        case "forbidden_mode":
            step = "Remove `shell: true`, which passes --force, or ask your team's admin to allow it."
            return AgentFailure("fatal", f"{name} may not run commands freely: {words}. {step}")
        case "connection":
            step = "Check the network, the proxy and the endpoint."
            return AgentFailure("unreachable", f"{name} has no connection to its model: {words}. {step}")
        case "busy":
            message = f"{name} met a rate limit or an outage: {words}. Try again later, or lower `jobs`."
            return AgentFailure("rate_limited", message, error.retry_after)
        case "request" if _is_too_large(error):
            step = "The prompt is too long: set `batch`, or shorten `context`."
            return AgentFailure("request_too_large", f"{name} had its request refused: {words}. {step}")
        case "request":
            step = "Check `model`; for a prompt that is too long, set `batch`."
            return AgentFailure("fatal", f"{name} had its request refused: {words}. {step}")
    return AgentFailure("failed", f"{name} failed: {words}. See {STDOUT_LOG} in the round's folder.")


def usage_complaint(stderr: Sequence[str]) -> str | None:
    """What a CLI said against its arguments, if that is why it ended."""
    for line in stderr:
        if _BAD_USAGE.search(line):
            return line
    shows_help = any(re.match(r"\s*-h, --help\b", line) for line in stderr)
    return "it only printed its help" if shows_help else None


def refused_arguments(preset: Preset, version: str | None, complaint: str) -> AgentFailure:
    cause = f"{preset.name} {version or '(version unknown)'} refused its arguments: {one_line(complaint).rstrip('.')}."
    step = f"install {preset.tried_version}, which ralph-ci was tried with" if preset.tried_version else "update it"
    return AgentFailure("fatal", f"{cause} Check `args`; or {step}; or update ralph-ci.")


def timed_out(who: str, seconds: float) -> AgentFailure:
    return AgentFailure(
        "timed_out", f"{who} timed out after {round(seconds, 1):g} s. Raise `timeout`, or lower `batch`."
    )


def exited(who: str, exit_code: int, words: str) -> AgentFailure:
    how = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited with {exit_code}"
    if words.strip():
        how += f": {one_line(words).rstrip('.')}"
    return AgentFailure("failed", f"{who} {how}. See {STDERR_LOG} in the round's folder.")
