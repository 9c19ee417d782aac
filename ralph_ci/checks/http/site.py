"""The one server that the check may contact, and what its pages answer."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import httpx

from ralph_ci.checks.builtin import Broken, NoEvidence
from ralph_ci.system.network import NetworkSettingError, is_local, proxy_for, tls_context

SECONDS_PER_PAGE = 60
_START_KEPT = 64 * 1024
_AROUND_A_MATCH = 400


class Page(NamedTuple):
    status: int
    location: str
    start: str
    seen: Mapping[str, str]
    """Each of the texts looked for that the page holds, with what stands around it."""


class Site:
    def __init__(self, base: str, headers: Mapping[str, str]) -> None:
        self.base = _parsed(base.rstrip("/") + "/")
        try:
            self.client = _client(self.base)
        except NetworkSettingError as error:
            raise Broken(str(error)) from None
        self.client.headers.update([(name.encode(), value.encode(errors="replace")) for name, value in headers.items()])

    def url(self, written: str) -> httpx.URL:
        if written.lower().startswith(("http://", "https://")):
            return self.own(_parsed(written))
        return self.own(_parsed(f"{self.base}{written.lstrip('/')}"))

    def own(self, url: httpx.URL) -> httpx.URL:
        if (url.scheme, url.host, url.port) != (self.base.scheme, self.base.host, self.base.port):
            raise NoEvidence(f"{url} was not fetched: it is not on {self.base}, and no other server is contacted.")
        return url

    async def page(self, url: httpx.URL, texts: Sequence[str]) -> Page:
        """Searches the whole page for `texts`, but keeps only its start."""
        start = ""
        window = ""
        seen = dict[str, str]()
        overlap = max(map(len, texts), default=0) + _AROUND_A_MATCH
        async with asyncio.timeout(SECONDS_PER_PAGE), self.client.stream("GET", url) as response:
            async for piece in response.aiter_text():
                start += piece[: _START_KEPT - len(start)]
                window = window[-overlap:] + piece
                for text in texts:
                    at = window.find(text)
                    if at >= 0 and (text not in seen or seen[text] in window):
                        seen[text] = window[max(at - _AROUND_A_MATCH, 0) : at + len(text) + _AROUND_A_MATCH]
        return Page(status=response.status_code, location=response.headers.get("Location", ""), start=start, seen=seen)


def _client(base: httpx.URL) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        headers={"User-Agent": "ralph-ci"},
        verify=tls_context() if base.scheme == "https" else False,  # certificates take a while to load
        proxy=None if is_local(base.host) else proxy_for(base),
        trust_env=False,
        follow_redirects=False,  # it could lead to another host
        timeout=None,
    )


def _parsed(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise NoEvidence(f"`{text}` is not a URL: {error}.") from None
    if not 0 <= (url.port or 0) < 1 << 16:
        raise NoEvidence(f"`{text}` is not a URL: there is no such port.")
    return url
