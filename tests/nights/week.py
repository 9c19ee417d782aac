"""A week in a team's repository, for the benchmark and for the run under act."""

from tests.hosts.stage import Stage
from tests.nights.scripts import REVIEWER

BRANCH = "ralph/nightly"
NIGHTS = 7
QUIET_DAY = 7
"""Nobody commits on this one."""
FAULTY = (3, 9, 14, 21, 27)
REVERTED = FAULTY[0]
FOR_A_PERSON = 17
# On these days, one of the colleague's three files is one that the nights already know.
_KNOWN_FILE_OF_DAY = {2: FAULTY[1], 4: FOR_A_PERSON, 6: REVERTED}


def path_of(number):
    return f"src/file-{number:03}.txt"


def open_week(dev, file_count):
    """`file_count` files, at least 30, in batches of 10: five with a fault, and one with a finding for a person."""
    files = {}
    for number in range(file_count):
        second_line = "fine"
        if number in FAULTY:
            second_line = f"BUG {number}"
        if number == FOR_A_PERSON:
            second_line = "UNCLEAR"
        files[path_of(number)] = f"first\n{second_line}\nthird\nfourth\nfifth\n"
    stage = Stage(dev, {"prompt": "Review the files.", "batch": 10, "verify": "true"}, files, REVIEWER)
    stage.remote("config receive.denyNonFastForwards true")
    return stage


def live_day(stage, day):
    """What people do before that day's night."""
    if day in (1, QUIET_DAY):
        return
    dev = stage.dev
    if day == 3:
        dev.shell(f"git fetch -q origin; git switch -q {BRANCH}; git checkout -q main {path_of(REVERTED)}")
        stage.push(branch=BRANCH)
        dev.shell("git switch -q main")
    if day == 5:
        dev.shell(f"git fetch -q origin; git merge -q --squash origin/{BRANCH}; git commit -qm 'Take the fixes'")
    numbers = (_KNOWN_FILE_OF_DAY.get(day, 0), 10 + day % 4, 22 + day % 5)
    stage.push({path_of(number): dev.read(path_of(number)) + f"day {day}\n" for number in numbers})


def left_on_the_branch(stage):
    """The files that the branch's request shows."""
    return stage.remote(f"diff --name-only main...{BRANCH}").split()
