"""Which values are secrets, and keeping them out of everything that ralph-ci shows or writes.

Text is masked where it leaves: the console, logs, prompts, reports, a host's API, and what is stored. Half a secret
would not be found there, so whatever cuts or captures text masks it first, as `one_line` and `head_and_tail` do.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ralph_ci.core.regex import regex

MASK = "***"
HOST_TOKENS = frozenset(
    """ACTIONS_ID_TOKEN_REQUEST_TOKEN ACTIONS_RUNTIME_TOKEN CI_BUILD_TOKEN
    CI_DEPENDENCY_PROXY_PASSWORD CI_DEPLOY_PASSWORD CI_JOB_JWT CI_JOB_JWT_V1 CI_JOB_JWT_V2 CI_JOB_TOKEN
    CI_REGISTRY_PASSWORD CI_TRIGGER_TOKEN GH_ENTERPRISE_TOKEN GH_TOKEN GITHUB_ENTERPRISE_TOKEN GITHUB_TOKEN
    GITLAB_ACCESS_TOKEN GITLAB_PRIVATE_TOKEN GITLAB_TOKEN INPUT_TOKEN RALPH_CI_TOKEN""".split()
)
MODEL_KEYS = frozenset(
    """ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_OAUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK
    AIDER_ANTHROPIC_API_KEY AIDER_API_KEY AIDER_OPENAI_API_KEY AZURE_API_KEY AZURE_OPENAI_API_KEY CEREBRAS_API_KEY
    CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY COHERE_API_KEY COPILOT_GITHUB_TOKEN COPILOT_PROVIDER_API_KEY
    COPILOT_PROVIDER_BEARER_TOKEN CURSOR_API_KEY CURSOR_AUTH_TOKEN DEEPSEEK_API_KEY GEMINI_API_KEY GOOGLE_API_KEY
    GOOGLE_GENERATIVE_AI_API_KEY GROQ_API_KEY MISTRAL_API_KEY OPENAI_API_KEY OPENCODE_API_KEY OPENROUTER_API_KEY
    XAI_API_KEY AI_GATEWAY_API_KEY BASETEN_API_KEY FIREWORKS_API_KEY KIMI_API_KEY MINIMAX_API_KEY MOONSHOT_API_KEY
    NVIDIA_API_KEY TOGETHER_API_KEY ZAI_API_KEY""".split()
)
# A terminal's sequences: colours and cursor moves, titles and links, character sets, and two-character escapes.
ESCAPE_SEQUENCE = regex(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Za-z]|[0-_])")
_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|PAT)(_|$)", re.I)
# Names such as SSH_KEY_FILE or STRIPE_PUBLIC_KEY, which look secret and hold no secret.
_HARMLESS_NAME = re.compile(r"_(FILE|PATH|DIR|URL|ID|NAME)$|^GIT_CONFIG_KEY_|PUBLIC|PUBLISHABLE", re.I)
# scheme://user:password@host
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_SHORTEST = 8
_known: list[str] = []
_private: dict[str, list[str]] = {}
"""Lines of files that a filter hides, by their first characters: there are too many to search for one by one."""
_Value = TypeVar("_Value")


def secrets_in(environment: Mapping[str, str]) -> set[str]:
    return {secret for name, value in environment.items() for secret in _secrets(name, value)}


def learn_secrets(environment: Mapping[str, str]) -> None:
    """Masks the secrets of `environment` from now on, beside those of the process's own."""
    # The longest first, since one secret may hold another.
    _known[:] = sorted({*_known, *secrets_in(environment)}, key=len, reverse=True)


def learn_private_texts(texts: Iterable[str]) -> None:
    """Masks these from now on. Unlike a secret, one may be written to a file."""
    for text in filter(_hard_to_guess, texts):
        # As an agent's log has it, within JSON.
        for form in {text, text.replace("\\", "\\\\").replace('"', '\\"')}:
            start = form[:_SHORTEST]
            _private[start] = sorted({*_private.get(start, ()), form}, key=len, reverse=True)


def known_secrets() -> Sequence[str]:
    return tuple(_known)


def mask(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, MASK)
    text = _without_private_texts(text)
    # A tool such as `grep --color` may colour part of a secret, which is whole again once a report drops the codes.
    if (_known or _private) and "\x1b" in text:
        uncoloured = ESCAPE_SEQUENCE.sub("", text)
        if any(secret in uncoloured for secret in _known) or _without_private_texts(uncoloured) != uncoloured:
            return mask(uncoloured)
    return text


def _without_private_texts(text: str) -> str:
    if not _private:
        return text
    pieces = []
    done = 0
    for start in range(len(text)):
        for private in _private.get(text[start : start + _SHORTEST], ()):
            if start >= done and text.startswith(private, start):
                pieces += [text[done:start], MASK]
                done = start + len(private)
    return "".join([*pieces, text[done:]])


def mask_bytes(content: bytes) -> bytes:
    return mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def mask_values(value: _Value) -> _Value:
    """Masks every text in nested records, lists and dicts. For what is about to be escaped as JSON, XML or HTML."""
    if not (_known or _private):
        return value
    masked: _Value = _masked(value)
    return masked


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {key: _masked(inner) for key, inner in value.items()}
    if hasattr(value, "_fields"):
        return value._make(map(_masked, value))
    if isinstance(value, list | tuple):
        return type(value)(map(_masked, value))
    return value


def _secrets(name: str, value: str) -> Iterator[str]:
    yield from filter(_hard_to_guess, _URL_PASSWORD.findall(value))
    # Output is masked line by line, so each line of a private key is a secret of its own.
    lines = [line.strip() for line in value.splitlines() if not line.startswith("-----")]
    if name in HOST_TOKENS or name in MODEL_KEYS:
        yield from (line for line in lines if len(line) >= _SHORTEST)
    elif _SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name) and not value.startswith(("/", "~/", "./")):
        yield from filter(_hard_to_guess, lines)


def _hard_to_guess(value: str) -> bool:
    """`POSTGRES_PASSWORD=postgres` must not make an everyday word a secret."""
    return len(value) >= (2 * _SHORTEST if value.isalpha() or value.isdigit() else _SHORTEST)


learn_secrets(os.environ)  # at import, so that nothing can be masked before they are known
