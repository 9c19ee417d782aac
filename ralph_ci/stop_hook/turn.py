"""The turn, as a state machine with no I/O. The mark moves only between turns, so nothing within one hides an edit."""

from typing import Literal, TypeAlias

Phase: TypeAlias = Literal["unmarked", "between", "open"]

Event: TypeAlias = Literal[
    "beginning",  # of a conversation
    "resumption",  # or a compaction
    "prompt",  # the person's
    "relayed",  # a prompt that is not the person's: a subagent's, a task's notification, or the reason of a block
    "pause",  # a stop in plan mode, beside a background subagent, or after an interruption
    "stop",
    "release",  # a stop has let the agent go
]

Action: TypeAlias = Literal[
    "nothing",
    "mark",
    "note",  # how the tree looks, since the edits so far may be the person's
    "judge",
]


def step(phase: Phase, event: Event) -> tuple[Phase, Action]:
    match event:
        case "release":
            return "between", "mark"
        case "stop":  # also one with no prompt before it, as where another hook has sent the agent back
            return "open", "judge"
        case "pause":
            return "open", "nothing"
        case _ if phase == "open":
            return "open", "note" if event == "prompt" else "nothing"
        case "prompt" | "relayed":
            return "open", "mark"
        case "resumption" if phase == "between":
            return "between", "nothing"
        case _:
            return "between", "mark"
