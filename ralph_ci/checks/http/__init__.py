"""The `http` check: pages answer as they should."""

from ralph_ci.core.shapes import (
    COMMAND,
    MAYBE_EMPTY_TEXT,
    TEXT,
    TEXTS,
    Field,
    ListOf,
    MapOf,
    Record,
    matching,
    whole_number,
)

_LOGIN = Record(
    {
        "url": Field(TEXT, "The page with the login form.", required=True),
        "fields": Field(
            MapOf(TEXT, MAYBE_EMPTY_TEXT),
            "What to type in, by field name; ${NAME} is an environment variable. Hidden fields are sent along.",
            required=True,
        ),
    }
)
SETTINGS = Record(
    {
        "base": Field(
            matching(r"https?://[^\s/?#]+[^\s?#]*", "a URL such as http://127.0.0.1:8000"),
            "The server. No other is contacted.",
            required=True,
        ),
        "urls": Field(ListOf(TEXT, may_be_empty=False), "Paths below `base`; by default `base` itself."),
        "urls_command": Field(COMMAND, "A command that prints more of them, one a line."),
        "expect": Field(ListOf(whole_number(100, 599), may_be_empty=False), "The right statuses; 200 by default."),
        "contains": Field(TEXTS, "Texts that every page must hold."),
        "forbid": Field(TEXTS, "Texts that no page may hold."),
        "headers": Field(
            MapOf(matching(r"[A-Za-z0-9_-]+", "a header's name"), TEXT),
            "Sent with every request; ${NAME} is an environment variable.",
        ),
        "login": Field(_LOGIN, "A form to fill in first. Its cookies go with every request."),
    }
)
