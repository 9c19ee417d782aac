"""JSON over HTTP as both hosts speak it: pages, rate limits, and refusals put into words."""

import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import httpx

from ralph_ci import __version__
from ralph_ci.core.errors import RalphError
from ralph_ci.core.masking import mask
from ralph_ci.core.text import one_line
from ralph_ci.system.network import CERTIFICATE_ADVICE, is_untrusted_certificate, proxy_for, tls_context
from ralph_ci.system.signals import pause

_ATTEMPTS = 4
_LONGEST_WAIT = 90
_MOST_PAGES = 100


class ApiError(RalphError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        """0 for no answer, and 429 for every kind of rate limit."""


class Api:
    def __init__(self, base: str, token: str, *, headers: Mapping[str, str], advice: str) -> None:
        """`advice` is the next step when the token is missing or refused."""
        if not token:
            raise ApiError(f"RALPH_CI_TOKEN is not set. {advice}")
        if not (token.isascii() and token.isprintable()):
            raise ApiError(f"RALPH_CI_TOKEN is no valid token. {advice}")
        self._base = base.rstrip("/")
        self._advice = advice
        try:
            proxy = proxy_for(httpx.URL(base))
        except httpx.InvalidURL as error:
            raise self._unreachable(error) from None
        self._client = httpx.Client(
            headers={**headers, "User-Agent": f"ralph-ci/{__version__}"},
            verify=tls_context(),
            proxy=proxy,
            trust_env=False,
            timeout=30,
        )

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Masks a comment's text. The commits and paths that place it must stay as they are."""
        if body and "body" in body:
            body = {**body, "body": mask(body["body"])}
        answer = _json(self._send(method, self._base + path, body))
        return answer if isinstance(answer, dict) else {}

    def attempt(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, *, may_get: Collection[int]
    ) -> dict[str, Any] | None:
        """As `call`, but None for a refusal with one of these statuses."""
        try:
            return self.call(method, path, body)
        except ApiError as error:
            if error.status not in may_get:
                raise
            return None

    def pages(self, path: str) -> Iterator[dict[str, Any]]:
        """Every object of a list that the API gives in pages."""
        address, _, query = f"{self._base}{path}".partition("?")
        url = f"{address}?{query}&per_page=100" if query else f"{address}?per_page=100"
        for _ in range(_MOST_PAGES):
            response = self._send("GET", url, None)
            items = _json(response)
            if not isinstance(items, list):
                raise ApiError(f"{self._base}{path} did not answer with a list. Check the API's address.")
            yield from (item for item in items if isinstance(item, dict))
            # Only the query of the link is taken, so that the token stays with this server.
            if link := response.links.get("next"):
                url = f"{address}?{link['url'].partition('?')[2]}"
            elif page := response.headers.get("x-next-page"):
                url = str(httpx.URL(url).copy_set_param("page", page))
            else:
                return

    def _send(self, method: str, url: str, body: Mapping[str, Any] | None) -> httpx.Response:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                response = self._client.request(method, url, json=body)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise self._unreachable(error) from None
            if response.is_success:
                return response
            wait = _rate_limit_wait(response)
            # A POST that failed on the server's side may have been carried out, and must not be made twice.
            if wait is None and response.is_server_error and method != "POST":
                wait = attempt / 2
            if wait is None or wait > _LONGEST_WAIT or attempt == _ATTEMPTS:
                break
            pause(wait)
        raise self._refusal(response)

    def _unreachable(self, error: Exception) -> ApiError:
        advice = CERTIFICATE_ADVICE if is_untrusted_certificate(error) else "Try again later."
        return ApiError(f"{self._base} can't be reached: {one_line(str(error))}. {advice}")

    def _refusal(self, response: httpx.Response) -> ApiError:
        status = response.status_code
        cause = f"The API answered {status} ({one_line(_explanation(response), 200)})."
        wait = _rate_limit_wait(response)
        if wait is not None:
            return ApiError(f"{cause} That is its rate limit: try again in {max(wait, 1):.0f} s.", 429)
        if status in (401, 403, 404):
            return ApiError(f"{cause} {self._advice}", status)
        return ApiError(f"{cause} Try again later.", status)


def _explanation(response: httpx.Response) -> str:
    """The API's own words for a refusal."""
    answer = _json(response)
    if isinstance(answer, dict):
        return str(answer.get("message") or answer.get("error") or response.reason_phrase)
    return response.reason_phrase


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """The seconds to wait; None where the answer is no rate limit."""
    headers = response.headers
    # GitHub refuses a comment that follows others too closely with the status of one that is invalid.
    is_too_quick = response.status_code == 422 and "submitted too quickly" in response.text
    if response.status_code not in (403, 429) and not is_too_quick:
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    for prefix in ("x-ratelimit", "ratelimit"):
        remaining = headers.get(f"{prefix}-remaining")
        reset = headers.get(f"{prefix}-reset", "")
        if remaining == "0" and reset.isdecimal():
            return max(int(reset) - time.time(), 0) + 1
    return 60 if response.status_code != 403 or "rate limit" in response.text.lower() else None
