"""Bounded agent loops whose verdict rests on evidence."""

__version__ = "0.3.0"
