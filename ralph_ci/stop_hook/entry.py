"""`ralph-ci agent-hook`: one JSON object on stdout and exit 0, whatever happens.

Agents take a crash, a time-out or stray output for leave to stop. `start`, and a `stop` with no edits, end in this
module, which loads neither click nor the engine.
"""

import json
import os
import threading
from pathlib import Path

from ralph_ci.core.errors import UsageError
from ralph_ci.core.masking import mask_values
from ralph_ci.core.text import one_line
from ralph_ci.git.repository import Repository
from ralph_ci.stop_hook.adapters import ADAPTERS, HOOK_SECONDS, Adapter, Answer
from ralph_ci.stop_hook.conversation import NO_CONFIG, Conversation, ConversationStore, has_config
from ralph_ci.stop_hook.payload import Payload, read_payload
from ralph_ci.stop_hook.settings import installed_events
from ralph_ci.system.environment import outer_depth
from ralph_ci.system.signals import deferred_signals

# Where even git hangs, the hook still answers this long before the agent would give up on it.
_SECONDS_TO_SPARE = 15


class _Output:
    """The real stdout, which takes one answer. Whatever else is printed goes to stderr."""

    def __init__(self) -> None:
        self._descriptor = os.dup(1)
        self._unused = threading.Lock()
        os.dup2(2, 1)

    def write(self, answer: object) -> None:
        if self._unused.acquire(blocking=False):
            with open(self._descriptor, "w") as stream:
                stream.write(json.dumps(mask_values(answer)) + "\n")


def answer_hook(agent: str, event: str) -> None:
    adapter = ADAPTERS[agent]
    output = _Output()

    def give_up() -> None:
        output.write(adapter.render(_unchecked("it ran out of time")))
        os._exit(0)

    last_resort = threading.Timer(HOOK_SECONDS[event] - _SECONDS_TO_SPARE, give_up)
    last_resort.daemon = True
    last_resort.start()

    with deferred_signals():
        payload = Payload()
        try:
            payload = read_payload()
            answer = _answer(adapter, event, payload)
        except Exception as error:  # with no record of this stop, a block could repeat for ever
            answer = _unchecked(one_line(str(error) or repr(error)).rstrip("."))
        rendered = adapter.render(answer)
        if payload.event_name == "beforeSubmitPrompt":  # Cursor asks whether the prompt may be sent
            rendered["continue"] = True
        output.write(rendered)


def _unchecked(cause: str) -> Answer:
    return Answer(
        message=f"ralph-ci's hook failed, so this turn is unchecked: {cause}. Run `ralph-ci run` to check it."
    )


def _answer(adapter: Adapter, event: str, payload: Payload) -> Answer:
    if outer_depth() or payload.was_cut_short:
        return Answer()
    repo = _find_repository(payload)
    if repo is None or _has_own_hook(payload.sender, adapter, event, repo):
        return Answer()

    store = ConversationStore(repo, payload.conversation)
    with store.locked():
        conversation = store.load()
        if event == "start":
            _start(store, conversation, payload)
            return Answer()
        return _stop(repo, store, conversation)


def _start(store: ConversationStore, conversation: Conversation, payload: Payload) -> None:
    # Some agents send a block's reason as a new prompt, which must not make their edits the starting point.
    if conversation.block:
        return
    if payload.continues and conversation.mark:
        return
    store.save(conversation._replace(mark=store.mark_now()))


def _stop(repo: Repository, store: ConversationStore, conversation: Conversation) -> Answer:
    now = store.mark_now()
    if conversation.mark == NO_CONFIG:
        store.save(Conversation(mark=now))
        return Answer()
    if conversation.mark == now and not conversation.block:
        return Answer()
    from ralph_ci.stop_hook.gate import judge_stop  # loads the engine

    return judge_stop(repo, store, conversation)


def _find_repository(payload: Payload) -> Repository | None:
    """An agent's folder follows its `cd`, which may lead into a nested repository, or out of any."""
    folders = list(payload.folders) or [os.getcwd()]
    if project := os.environ.get("CLAUDE_PROJECT_DIR"):
        folders.append(project)
    first = None
    for folder in folders:
        try:
            repo = Repository(Path(folder))
        except UsageError:
            continue
        if has_config(repo):
            return repo
        first = first or repo
    return first


def _has_own_hook(sender: str | None, adapter: Adapter, event: str, repo: Repository) -> bool:
    """Whether this call came through Claude Code's settings from another agent, whose own hook will answer."""
    if adapter.name != "claude" or sender is None:
        return False
    return event in installed_events(repo.root, ADAPTERS[sender])
