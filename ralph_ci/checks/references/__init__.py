"""The `references` check: what a document names in backticks is still in the code."""

from ralph_ci.core.shapes import SOME_PATTERNS, TEXTS, Field, Record

SETTINGS = Record(
    {
        "docs": Field(SOME_PATTERNS, "The briefings and other documents.", required=True),
        "code": Field(SOME_PATTERNS, "Where symbols are looked for; by default in every file that is not prose."),
        "ignore": Field(TEXTS, "Names that need not exist, such as generated files. `*` stands for any text."),
    }
)
