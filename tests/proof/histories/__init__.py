"""Several runs and goal calls in a row, with all of ralph-ci's memories, before an independent judge."""

import random

from tests.proof.histories.desk import Desk
from tests.proof.histories.nights import Nights


def play(project, seed, *, with_challenges=True):
    """Gives the history that was played. One seed in three is of nights."""
    kind = Nights if seed % 3 == 2 else Desk
    history = kind(project, random.Random(seed), with_challenges=with_challenges)
    history.play()
    return history
