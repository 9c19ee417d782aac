"""ralph-ci as the stop hook of an agent that a person started. Start reading at `entry.py`, then `decision.py`."""
