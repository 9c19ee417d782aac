"""Runners, locks, signals, the console and the network: all that depends on the operating system."""
