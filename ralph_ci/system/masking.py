"""Which values are secrets, and keeping them out of everything that ralph-ci shows or writes."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ralph_ci.core.text import plain
from ralph_ci.system.environment import HOST_TOKENS, MODEL_KEYS

MASK = "***"
_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|PAT)(_|$)", re.I)
# Names such as SSH_KEY_FILE or STRIPE_PUBLIC_KEY, which look secret and hold no secret.
_HARMLESS_NAME = re.compile(r"_(FILE|PATH|DIR|URL|ID|NAME)$|^GIT_CONFIG_KEY_|PUBLIC|PUBLISHABLE", re.I)
# scheme://user:password@host
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_SHORTEST = 8
_known: list[str] = []
_Value = TypeVar("_Value")


def secrets_in(environment: Mapping[str, str]) -> set[str]:
    return {secret for name, value in environment.items() for secret in _secrets(name, value)}


def learn_secrets(environment: Mapping[str, str]) -> None:
    """Masks the secrets of `environment` from now on, beside those of the process's own."""
    # The longest first, since one secret may hold another.
    _known[:] = sorted({*_known, *secrets_in(environment)}, key=len, reverse=True)


def known_secrets() -> Sequence[str]:
    return tuple(_known)


def mask(text: str) -> str:
    """Replaces every known secret. Call it before text is shortened, too: half a secret would not be found."""
    for secret in _known:
        text = text.replace(secret, MASK)
    # A tool such as `grep --color` may colour part of a secret, which is whole again once a report drops the codes.
    if _known and "\x1b" in text:
        uncoloured = plain(text)
        if any(secret in uncoloured for secret in _known):
            return mask(uncoloured)
    return text


def mask_bytes(content: bytes) -> bytes:
    return mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def mask_values(value: _Value) -> _Value:
    """Masks every text in nested records, lists and dicts. For what is about to be escaped as JSON, XML or HTML."""
    if not _known:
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
    elif _is_named_like_a_secret(name) and not value.startswith(("/", "~/", "./")):
        yield from filter(_hard_to_guess, lines)


def _is_named_like_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _hard_to_guess(value: str) -> bool:
    """`POSTGRES_PASSWORD=postgres` must not make an everyday word a secret."""
    if value.isalpha() or value.isdigit():
        return len(value) >= 2 * _SHORTEST
    return len(value) >= _SHORTEST


learn_secrets(os.environ)
