"""Filling in a login form as a browser does, so that its CSRF token and cookies come along."""

from collections.abc import Mapping
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import unquote

import httpx

from ralph_ci.checks.builtin import NoEvidence
from ralph_ci.checks.http.pages import readable
from ralph_ci.checks.http.site import Site

_MOST_REDIRECTS = 10


class LoginFailed(NoEvidence):
    def __init__(self, cause: str, page: str = "") -> None:
        super().__init__(f"The login failed: {cause}", readable(page))


class _Form(NamedTuple):
    action: str
    names: set[str]
    preset: dict[str, str]
    """What a browser sends without anyone typing."""


class _Forms(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.forms: list[_Form] = []
        self.meta: dict[str, str] = {}
        self._open: _Form | None = None
        self._has_button = False
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {key: value or "" for key, value in attrs}
        name = given.get("name", "")
        if tag == "meta":
            self.meta[name.lower()] = given.get("content", "")
        elif tag == "form":
            self._open = _Form(given.get("action", ""), set(), {})
            self._has_button = False
            self.forms.append(self._open)
        elif self._open and name and tag in ("input", "button", "select", "textarea"):
            self._add_field(self._open, tag, given)

    def _add_field(self, form: _Form, tag: str, attributes: Mapping[str, str]) -> None:
        name = attributes["name"]
        form.names.add(name)
        kind = attributes.get("type", "").lower()
        if tag == "button" and "type" not in attributes:
            kind = "submit"
        is_first_button = kind == "submit" and not self._has_button
        if "checked" in attributes:
            form.preset[name] = attributes.get("value", "on")
        elif kind == "hidden" or is_first_button:
            form.preset[name] = attributes.get("value", "")
        if kind == "submit":
            self._has_button = True

    def handle_endtag(self, tag: str) -> None:
        if tag == "form":
            self._open = None

    def asking_for(self, fields: Mapping[str, str]) -> _Form | None:
        """The smallest form with these fields, since a sign-up form beside it asks for the same and more."""
        fitting = (form for form in self.forms if form.names >= fields.keys())
        return min(fitting, key=lambda form: len(form.names - form.preset.keys()), default=None)


async def log_in(site: Site, url: str, fields: Mapping[str, str]) -> None:
    shown = await _settled(site, site.client.build_request("GET", site.url(url)))
    forms = _Forms(shown.text)
    form = forms.asking_for(fields)
    if form is None:
        offered = ", ".join(sorted({name for each in forms.forms for name in each.names})) or "none"
        raise LoginFailed(f"{url} has no form with the fields {', '.join(fields)}. It has: {offered}.", shown.text)
    cookies = {cookie.name: unquote(cookie.value or "") for cookie in site.client.cookies.jar}
    headers = {
        "Referer": str(shown.url),
        "Origin": f"{site.base.scheme}://{site.base.netloc.decode()}",
        "X-CSRF-Token": forms.meta.get("csrf-token", ""),
        "X-XSRF-Token": cookies.get("XSRF-TOKEN", ""),
    }
    post = site.client.build_request(
        "POST",
        site.own(shown.url.join(form.action)),
        data={**form.preset, **fields},
        headers={name: value for name, value in headers.items() if value and value.isascii()},
    )
    answer = await _settled(site, post)
    again = _Forms(answer.text).asking_for(fields)
    if again and (answer.url.path in (shown.url.path, post.url.path)):
        raise LoginFailed(f"{url} showed its form again. Check the values in `login.fields`.", answer.text)


async def _settled(site: Site, request: httpx.Request) -> httpx.Response:
    """The answer at the end of the redirects, as long as they stay on the site."""
    for _ in range(_MOST_REDIRECTS):
        response = await site.client.send(request)
        if response.is_error:
            raise LoginFailed(f"{request.method} {request.url.path} answered {response.status_code}.", response.text)
        if response.next_request is None:
            return response
        request = response.next_request
        site.own(request.url)
    raise LoginFailed(f"{request.url.path} redirects in a circle.")
