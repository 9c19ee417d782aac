"""`ralph-ci agent-hook`: one answer in JSON on stdout and exit 0, whatever happens.

Agents take a crash, a time-out or stray output for leave to stop. `start`, and a `stop` with no edits, end in this
module, which loads neither click nor the engine.
"""

import json
import os
import threading

from ralph_ci.core.errors import UsageError
from ralph_ci.core.masking import mask_values
from ralph_ci.core.text import one_line
from ralph_ci.git.repository import Repository
from ralph_ci.git.worktrees import name_of
from ralph_ci.stop_hook.adapters import ADAPTERS, HOOK_SECONDS, Adapter, Answer, Json
from ralph_ci.stop_hook.conversation import NO_CONFIG, Conversation, ConversationStore
from ralph_ci.stop_hook.payload import Payload, read_payload
from ralph_ci.stop_hook.places import find_worktree, open_worktrees, with_entered
from ralph_ci.stop_hook.settings import installed_events
from ralph_ci.stop_hook.turn import step
from ralph_ci.system.environment import outer_depth
from ralph_ci.system.signals import deferred_signals
from ralph_ci.worktree.marks import Mark

# Where even git hangs, the hook still answers this long before the agent would give up on it.
_SECONDS_TO_SPARE = 15


class _Output:
    """The real stdout, which takes one answer. Whatever else is printed goes to stderr."""

    def __init__(self) -> None:
        self._descriptor = os.dup(1)
        self._unused = threading.Lock()
        os.dup2(2, 1)

    def write(self, lines: list[Json]) -> None:
        if self._unused.acquire(blocking=False):
            with open(self._descriptor, "w") as stream:
                stream.writelines(json.dumps(mask_values(line)) + "\n" for line in lines)


def answer_hook(agent: str, event: str) -> None:
    adapter = ADAPTERS[agent]
    output = _Output()
    payload = Payload("stop")

    def give_up() -> None:
        output.write(_render(_unchecked("it ran out of time"), adapter, payload))
        os._exit(0)

    last_resort = threading.Timer(HOOK_SECONDS[event] - _SECONDS_TO_SPARE, give_up)
    last_resort.daemon = True
    last_resort.start()

    with deferred_signals():
        try:
            payload = read_payload(event)
            answer = _answer(adapter, event, payload)
        except Exception as error:  # with no record of this stop, a block could repeat for ever
            answer = _unchecked(one_line(str(error) or repr(error)).rstrip("."))
        output.write(_render(answer, adapter, payload))


def _render(answer: Answer, adapter: Adapter, payload: Payload) -> list[Json]:
    """One object, and for Copilot CLI a line before it that it shows to the person."""
    rendered = adapter.render(answer)
    if payload.event_name == "beforeSubmitPrompt":  # Cursor asks whether the prompt may be sent
        return [rendered | {"continue": True}]
    if adapter.name != "copilot" and (adapter.name, payload.sender) != ("claude", "copilot"):
        return [rendered]
    if not payload.event_name or payload.names_its_stop_reason:
        return [{"type": "progress", "message": answer.message}, rendered] if answer.message else [rendered]
    # Copilot in VS Code reads a message as Claude Code does, but a block only in this place.
    rendered = ADAPTERS["claude"].render(answer)
    if answer.reason:
        rendered["hookSpecificOutput"] = {"hookEventName": "Stop", "decision": "block", "reason": answer.reason}
    return [rendered]


def _unchecked(cause: str) -> Answer:
    return Answer(
        message=f"ralph-ci's hook failed, so this turn is unchecked: {cause}. Run `ralph-ci run` to check it."
    )


def _answer(adapter: Adapter, event: str, payload: Payload) -> Answer:
    if outer_depth():
        return Answer()
    try:
        repo = find_worktree(payload)
    except UsageError:
        if event == "start":  # once in a turn is enough
            return Answer()
        raise
    if repo is None or _has_own_hook(payload.sender, adapter, event, repo):
        return Answer()
    store = ConversationStore(repo, payload.conversation)
    with store.locked():
        return _play(payload, repo, store)


def _play(payload: Payload, repo: Repository, store: ConversationStore) -> Answer:
    """Does what the turn's state machine says."""
    conversation = store.load()
    phase, action = step(conversation.phase, payload.event)
    if action == "mark":
        store.save(Conversation(phase, {name_of(repo): store.mark_now(repo)}, excused=conversation.excused))
        return Answer()
    if phase == "open":
        conversation = conversation._replace(marks=with_entered(conversation.marks, repo, payload, store.copies))
    if action == "note":
        worktrees = open_worktrees(repo, conversation.marks)
        marks = {name: store.mark_now(worktree) for name, worktree in worktrees.items()}
        conversation = conversation._replace(prompted={name: mark for name, mark in marks.items() if mark != NO_CONFIG})
    if action != "judge":
        store.save(conversation._replace(phase=phase))
        return Answer()

    now = store.mark_now(repo)
    if _has_nothing_to_judge(conversation, name_of(repo), now):
        _release(conversation, repo, store, now)
        return Answer()
    from ralph_ci.stop_hook.gate import judge_stop  # loads the engine

    conversation = conversation._replace(phase=phase)
    store.save(conversation)  # a stop that is killed leaves the turn open
    answer, conversation = judge_stop(repo, store.copies, conversation, may_fix=not payload.has_running_tasks)
    if conversation.block:
        store.save(conversation)
    else:
        _release(conversation, repo, store, store.mark_now(repo))
    return answer


def _has_nothing_to_judge(conversation: Conversation, worktree: str, now: Mark) -> bool:
    marks = [*conversation.marks.values(), *conversation.prompted.values()]
    if marks[0] == NO_CONFIG:
        return True
    return not conversation.block and conversation.marks.keys() == {worktree} and all(map(now.shows_the_same_as, marks))


def _release(conversation: Conversation, repo: Repository, store: ConversationStore, now: Mark) -> None:
    phase, _ = step(conversation.phase, "release")
    store.save(Conversation(phase, {name_of(repo): now}, excused=conversation.excused))


def _has_own_hook(sender: str | None, adapter: Adapter, event: str, repo: Repository) -> bool:
    """Whether this call came through Claude Code's settings from another agent, whose own hook will answer."""
    if adapter.name != "claude" or sender is None:
        return False
    return event in installed_events(repo.root, ADAPTERS[sender])
