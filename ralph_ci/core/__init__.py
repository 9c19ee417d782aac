"""Frozen types, protocols and pure decisions. Nothing here does I/O; `masking` alone reads the environment.

Types are named tuples: the hook imports them on every commit, and a dataclass costs several times more to define.
"""
