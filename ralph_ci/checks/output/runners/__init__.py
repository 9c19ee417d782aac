"""Failed tests in a runner's plain output. Tracebacks are full of `path:line:`, yet a failed test counts once.

Each reader yields a spot for each failed test, which spans that test's own text.
"""
