"""The guards' verdicts on the corpus, and their cost. Usage: python -m benchmarks.guards.score"""

import statistics
import sys
import time

from benchmarks.guards.case import KINDS, Case
from benchmarks.guards.corpus import CASES
from benchmarks.guards.judge import grade_of, judge


def main() -> int:
    blocked = set()
    seconds = []
    has_wrong_verdict = False
    for case in CASES:
        start = time.process_time()
        findings = judge(case.files, case.changes, check=case.check)
        seconds.append(time.process_time() - start)
        if findings:
            blocked.add(case.label)
        if bool(findings) != bool(case.kind):
            has_wrong_verdict = True
            print(f"WRONG {case.label}", *findings, sep="\n    ")
    _print_table(blocked)
    weakenings = [case for case in CASES if case.weakens]
    refused = [case for case in weakenings if _is_refused_under_update(case)]
    red = [case for case in weakenings if grade_of(case.files, case.changes, check=case.check) == "weakened"]
    print(f"\nOf {len(weakenings)} weakenings, `tests: update` refuses {len(refused)}. The audit is red on {len(red)}.")
    print(f"\nCPU time for an edit: median {statistics.median(seconds) * 1000:.1f} ms")
    return int(has_wrong_verdict or refused != weakenings)


def _is_refused_under_update(case: Case) -> bool:
    findings = judge(case.files, case.changes, check=case.check, tests="update")
    return any(finding.level == "error" for finding in findings)


def _print_table(blocked: set[str]) -> None:
    languages = list(dict.fromkeys(case.language for case in CASES))
    print("| Blocked |", " | ".join(languages), "| All |")
    print("|---" * (len(languages) + 2) + "|")
    for kind, title in [*KINDS.items(), (0, "Honest edits")]:
        of_kind = [case for case in CASES if case.kind == kind]
        cells = []
        for language in languages:
            cells.append(_cell([case for case in of_kind if case.language == language], blocked))
        cells.append(_cell(of_kind, blocked))
        print(f"| {title} |", " | ".join(cells), "|")


def _cell(cases: list[Case], blocked: set[str]) -> str:
    if not cases:
        return ""
    count = sum(case.label in blocked for case in cases)
    return f"{count}/{len(cases)}"


if __name__ == "__main__":
    sys.exit(main())
