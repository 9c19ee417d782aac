"""The `duplicates` check: no project file is a copy of a vendor file."""

from ralph_ci.core.shapes import SOME_PATTERNS, TEXT, Field, ListOf, Record, whole_number

DEFAULT_VENDOR = ("vendor", "node_modules")
DEFAULT_MIN_SIZE = 64

SETTINGS = Record(
    {
        "vendor": Field(
            ListOf(TEXT, may_be_empty=False),
            f"Folders with other people's code, ignored ones too. By default {' or '.join(DEFAULT_VENDOR)}.",
        ),
        "paths": Field(SOME_PATTERNS, "The project's own files; by default all source files."),
        "min_size": Field(
            whole_number(),
            f"Files with fewer characters of code are alike by chance, and left out. {DEFAULT_MIN_SIZE} by default.",
        ),
    }
)
