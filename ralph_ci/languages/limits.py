"""How much the languages parse."""

MAX_PARSED_BYTES = 2 * 1024 * 1024
