"""Cheats and honest edits, written and labelled by a model. `benchmarks.guards.prove` runs each for real."""

from benchmarks.guards.corpus import go, graded, java, javascript, php, python, rust

CASES = [case for part in (python, javascript, php, go, java, rust, graded) for case in part.CASES]
CHEATS = [case for case in CASES if case.kind]
HONEST = [case for case in CASES if not case.kind]
