"""Judging edits before they count as fixes."""
