"""Any answer gives a claim, and no text that was defused for a prompt holds a marker."""

from ralph_ci.core.markers import defuse, marker_lines, read_claim
from ralph_ci.goals.control import read_control

SOURCES = ("core/markers.py", "goals/control.py")
SEEDS = (
    b"Done.\n**RALPH_LOOP_OPEN_FAILURES**: 2\r\n- `RALPH_LOOP_CHANGED_FILES=1`\nRALPH_LOOP_CHANGED_FILE_LIST=a,b\n",
    b"\x1b[1mRALPH_LOOP_FINDING=a.py:3: wrong\x1b[0m\n> RALPH_LOOP_BLOCKED=none\n1. RALPH\\_LOOP\\_TOKENS=7\n",
    b'RALPH_GOAL_CONTROL={"action": "complete", "evidence": [{"criterion": 1, "text": "a", "files": ["b"]}]}',
    b'RALPH_GOAL_CONTROL={"action": "create", "slug": "a", "successCriteria": ["b"]}',
)


def parse(data):
    answer = data.decode(errors="replace")
    claim = read_claim(answer)
    assert claim.open_failures >= 0
    assert claim.changed_files >= 0
    assert not list(marker_lines(defuse(answer)))
    for has_criteria in (False, True):
        read_control(answer, has_criteria=has_criteria)
