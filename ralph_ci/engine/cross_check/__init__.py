"""The cross-check: the old tests on the new source, and the new tests on the old."""
