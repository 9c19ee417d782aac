"""The challenge: a model's repair has to survive tests that its author never saw."""
