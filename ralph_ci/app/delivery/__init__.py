"""Where a run's fixes go: a commit, a push or the fix branch."""
