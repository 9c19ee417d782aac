"""The settings of test runners and linters, read by their meaning."""
