"""Judging edits before they count as fixes. Start at `gate.py`, which puts the rest in order."""
