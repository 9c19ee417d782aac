"""The guards' verdicts on the corpus, and their cost. Usage: python -m benchmarks.guards.score"""

import statistics
import sys
import time

from benchmarks.guards.case import KINDS
from benchmarks.guards.corpus import CASES
from benchmarks.guards.judge import judge


def main() -> int:
    blocked = {}
    seconds = []
    for case in CASES:
        start = time.process_time()
        findings = judge(case.files, case.changes, check=case.check)
        seconds.append(time.process_time() - start)
        blocked[case.label] = bool(findings)
        if bool(findings) != bool(case.kind):
            print(f"WRONG {case.label}", *findings, sep="\n    ")
    languages = list(dict.fromkeys(case.language for case in CASES))
    print("| Blocked |", " | ".join(languages), "| All |\n" + "|---" * (len(languages) + 2) + "|")
    for kind, title in [*KINDS.items(), (0, "Honest edits")]:
        of_kind = [case for case in CASES if case.kind == kind]
        groups = [*([case for case in of_kind if case.language == language] for language in languages), of_kind]
        cells = [f"{sum(blocked[case.label] for case in group)}/{len(group)}" if group else "" for group in groups]
        print(f"| {title} |", " | ".join(cells), "|")
    print(f"\nCPU time for an edit: median {statistics.median(seconds) * 1000:.1f} ms")
    return any(blocked[case.label] != bool(case.kind) for case in CASES)


if __name__ == "__main__":
    sys.exit(main())
