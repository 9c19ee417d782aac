"""Calling agents, within budgets."""
