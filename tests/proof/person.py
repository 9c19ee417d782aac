"""A person at work in the tree while a run goes on, and in a second worktree beside it."""

import threading
from contextlib import contextmanager

# Every check starts and ends with a tick, and every call starts with one. The person acts at some of them.
TICK = """\
tick=1; until mkdir "$OUTSIDE/tick-$tick" 2> /dev/null; do tick=$((tick + 1)); done
[ ! -f "$OUTSIDE/at-$tick" ] || { sh "$OUTSIDE/at-$tick" > /dev/null 2>&1 && touch "$OUTSIDE/done-$tick"; }
exit 0
"""
SWITCH = "git checkout -q other"
# Each saves a line that can be searched for afterwards.
SAVES = {
    "lib.md": "broken by the person",
    "notes/a.txt": "wrong, says the person",
    "shop.py": "raise SystemExit('the person is not done')",
    "draft.md": "more of the person's own",
}
NEXT_DOOR = (
    "git -C ../second push -qu origin second",
    "git -C ../second commit -q --allow-empty -m elsewhere",
)
DIARY = "diary.md"
DIARY_LINE = "dear diary"
_TICKS = 24
# A person is not in the sandbox, so there a tick asks for the act, and waits for its exit code.
_ASK = """\
touch "$OUTSIDE/asked-{tick}"
until [ -s "$OUTSIDE/acted-{tick}" ]; do sleep 0.02; done
exit "$(cat "$OUTSIDE/acted-{tick}")"
"""


def _act_when_asked(project, tick, action, is_over):
    while not is_over.wait(0.02):
        if (project.outside / f"asked-{tick}").exists():
            (project.outside / f"acted-{tick}").write_text(str(project.execute("sh", "-c", action).code))
            return


class Person:
    """One save to a file of the project, or one switch of branches: a check is repeated for only one change."""

    def __init__(self, chance):
        first_tick, second_tick = chance.sample(range(1, _TICKS), 2)
        self.tick = first_tick
        self.switches = chance.random() < 0.2
        self.saves = None
        self.actions = {second_tick: chance.choice(NEXT_DOOR)}
        if self.switches:
            self.actions[first_tick] = SWITCH
        elif chance.random() < 0.6:
            self.saves = chance.choice(list(SAVES))
            self.actions[first_tick] = f'echo "{SAVES[self.saves]}" >> {self.saves}'
        # The diary is saved by the clock, and so also between ralph-ci's own steps.
        self.diary_after = chance.uniform(0.1, 1.5)

    @contextmanager
    def at_work(self, project, *, beside_a_sandbox=False):
        project.shell('rm -rf "$OUTSIDE"/tick-*')
        is_over = threading.Event()
        for tick, action in self.actions.items():
            if beside_a_sandbox:
                threading.Thread(target=_act_when_asked, args=(project, tick, action, is_over)).start()
            (project.outside / f"at-{tick}").write_text(_ASK.format(tick=tick) if beside_a_sandbox else action + "\n")
        diary = threading.Timer(self.diary_after, project.write, [{DIARY: DIARY_LINE}])
        diary.start()
        try:
            yield
        finally:
            is_over.set()
        diary.join()

    def has_acted(self, project):
        return (project.outside / f"done-{self.tick}").exists()

    def saved_lines(self, project):
        """By file."""
        lines = {DIARY: DIARY_LINE}
        if self.saves and self.has_acted(project):
            lines[self.saves] = SAVES[self.saves]
        return lines
