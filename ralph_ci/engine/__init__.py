"""Routing, rounds, passes, the prompt and the cache. Start reading at `round.py`, then `schedule.py`."""
