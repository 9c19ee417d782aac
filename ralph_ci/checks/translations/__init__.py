"""The `translations` check: every message of the source has a fitting translation in every target."""

from ralph_ci.core.shapes import SOME_PATTERNS, Field, ListOf, Record, matching

SETTINGS = Record(
    {
        "source": Field(
            SOME_PATTERNS,
            "The files in the source language, or just its locale. Optional for gettext and XLIFF, which hold "
            "their source text, and where `targets` has `{locale}` and the source is English.",
        ),
        "targets": Field(SOME_PATTERNS, "The translated files. `{locale}` stands for any locale.", required=True),
        "locales": Field(
            ListOf(matching(r"[A-Za-z][A-Za-z0-9_@+-]*", "a locale such as de or pt-BR"), may_be_empty=False),
            "The locales that must be complete; other locales are left out. By default, all that have a file.",
        ),
        "used_in": Field(SOME_PATTERNS, "Templates and code. Each key that they name literally must be in the source."),
    }
)
