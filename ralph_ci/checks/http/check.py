"""Fetching the pages side by side, and judging each."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import httpx

from ralph_ci.checks.builtin import Broken, NoEvidence
from ralph_ci.checks.http.login import LoginFailed, log_in
from ralph_ci.checks.http.pages import log_start, readable
from ralph_ci.checks.http.site import SECONDS_PER_PAGE, Page, Site
from ralph_ci.checks.http.urls import urls_of
from ralph_ci.checks.output import Found
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.waiting import wait_for
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest
from ralph_ci.core.config import CONFIG_NAMES
from ralph_ci.core.masking import mask
from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.system.network import CERTIFICATE_ADVICE, is_untrusted_certificate
from ralph_ci.system.signals import pause

_AT_ONCE = 6  # as browsers do; development servers queue few connections
_SECONDS_FOR_THE_LOG = 0.1
_NOT_REACHED = (httpx.ConnectError, httpx.ProxyError)


def run(request: CheckRequest, deadline: float) -> CheckOutcome:
    urls = urls_of(request, deadline)
    try:
        found = wait_for(_Visit(request).faults(urls), deadline)
    except NoEvidence as error:
        raise NoEvidence(str(error), f"{error.details}\n\n{_server_log(request)}") from None
    if not found:
        return CheckOutcome(output=f"All {len(urls):,} pages answered as they should.")
    log = _server_log(request)
    return CheckOutcome(
        findings=tuple(finding for finding, _ in found),
        output="\n\n".join([*(excerpt for _, excerpt in found), log]).strip(),
        excerpts={finding: f"{excerpt}\n\n{log}".strip() for finding, excerpt in found},
    )


def _server_log(request: CheckRequest) -> str:
    pause(_SECONDS_FOR_THE_LOG)  # servers log an error after they have answered
    log = log_start(request.service_log())
    return f"The server's log:\n{log}" if log else ""


class _Visit:
    def __init__(self, request: CheckRequest) -> None:
        self._request = request
        self._settings = request.spec.settings
        self._places = Places(request)
        self._site = Site(self._settings["base"], self._expanded(self._settings.get("headers", {})))
        self._turn = asyncio.Semaphore(_AT_ONCE)
        self._was_reached = False
        self._last_error: Exception | None = None

    async def faults(self, urls: Sequence[str]) -> list[Found]:
        async with self._site.client:
            if login := self._settings.get("login"):
                await self._log_in(login["url"], self._expanded(login["fields"]))
            results = await asyncio.gather(*map(self._fault, urls))
        faults = [fault for fault in results if fault]
        if not self._was_reached:  # then every URL has a fault
            raise self._unreachable(faults[0].finding.message, self._last_error)
        return faults

    def _expanded(self, values: Mapping[str, str]) -> dict[str, str]:
        def variable(match: re.Match[str]) -> str:
            if match[1] not in self._request.env:
                raise Broken(f"`{self._request.spec.name}` needs ${match[1]}. Set it, or name it in `pass_env`.")
            return self._request.env[match[1]]

        return {name: re.sub(r"\$\{(\w+)\}", variable, value) for name, value in values.items()}

    def _unreachable(self, cause: str, error: Exception | None) -> Broken:
        untrusted = is_untrusted_certificate(error)
        advice = CERTIFICATE_ADVICE if untrusted else "Start the server, or have a `service` start it."
        return Broken(f"{self._site.base} can't be reached ({cause}). {advice}")

    async def _log_in(self, url: str, fields: Mapping[str, str]) -> None:
        try:
            async with asyncio.timeout(SECONDS_PER_PAGE):
                await log_in(self._site, url, fields)
        except _NOT_REACHED as error:
            raise self._unreachable(_cause(error), error) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, TimeoutError) as error:
            raise LoginFailed(f"{_cause(error)}.") from None
        self._was_reached = True

    async def _fault(self, url: str) -> Found | None:
        """The first thing that is wrong with the page at `url`."""
        try:
            async with self._turn:
                texts = [*self._settings.get("contains", ()), *self._settings.get("forbid", ())]
                page = await self._site.page(self._site.url(url), texts)
        except NoEvidence as error:
            self._was_reached = True
            return self._found(url, UNPARSED, str(error), "")
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            self._last_error = error
            if not isinstance(error, _NOT_REACHED):
                self._was_reached = True
            return self._found(url, UNPARSED, f"GET {url} got no answer: {_cause(error)}", "")
        self._was_reached = True
        return next((self._found(url, *fault) for fault in self._objections(url, page)), None)

    def _objections(self, url: str, page: Page) -> Iterator[tuple[str, str, str]]:
        """Rule, message, and the part of the page that shows it."""
        expected = self._settings.get("expect", (200,))
        if page.status not in expected:
            target = f" (a redirect to {page.location.partition('?')[0]})" if page.location else ""
            wanted = " or ".join(map(str, expected))
            yield "status", f"GET {url} answered {page.status}{target}, not {wanted}", page.start
        for text in self._settings.get("forbid", ()):
            if text in page.seen:
                yield "forbid", f"GET {url} shows the forbidden text `{text}`", page.seen[text]
        for text in self._settings.get("contains", ()):
            if text not in page.seen:
                yield "contains", f"GET {url} lacks the text `{text}`", page.start

    def _found(self, url: str, rule: str, message: str, page: str) -> Found:
        """Placed at the project's file that an error page names, or else where the config lists the URL."""
        text = readable(mask(page))
        named = None if rule == "contains" else next(self._places.mentioned(text), None)
        finding = self._places.finding(*(named or self._listed_at(url)), message, rule)
        return Found(finding, f"{finding}\n{text}".strip())

    def _listed_at(self, url: str) -> tuple[str, int | None]:
        for text in (url, self._settings["base"]):
            # The whole of a YAML value or list item, quoted or not.
            word = re.compile(rf"""(?<![^\s\[,"']){re.escape(text)}(?![^\s\],}}"'])""")
            for name, number, line in self._config_lines:
                if word.search(line):
                    return name, number
        return "", None

    @cached_property
    def _config_lines(self) -> list[tuple[str, int, str]]:
        """File, line number and text."""
        files = filter(Path.is_file, (self._request.root / name for name in CONFIG_NAMES))
        return [
            (str(file), number, line)
            for file in files
            for number, line in enumerate(decode_saved(file.read_bytes()).split("\n"), 1)
        ]


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"it took more than {SECONDS_PER_PAGE} s"
    return one_line(str(error)).rstrip(".") or "the connection was lost"
