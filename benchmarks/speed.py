"""`make bench`: ralph-ci beside pre-commit, prek and lefthook, and against its own targets.

    python -m benchmarks.speed [CASE]...

The cases: hooks, audit, stop_hook, untracked, rounds, sandbox, views, plan, nights, jobs, growth

Prints Markdown tables, and exits 1 when a target is missed.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest import mock

import yaml

from ralph_ci.core.findings import Finding
from ralph_ci.core.runner import Command
from ralph_ci.core.trees import FILE, Content
from ralph_ci.git.repository import Repository
from ralph_ci.memory.accepted import FileText
from ralph_ci.memory.baseline import Baseline
from ralph_ci.system.runner import LocalRunner
from ralph_ci.worktree.views import Views
from tests.project import CHECKOUT, RALPH_CI, Project
from tests.proof import meter
from tests.views import path_for

SIZES = (1_000, 10_000, 100_000)
# The most that a hook may take of pre-commit's time, at each of the sizes.
NO_RULE_TARGETS = (0.3, 0.3, 0.3)
THREE_CHECKS_TARGETS = (1.2, 1.0, 0.6)
REPEATS = 15
REPEATS_FOR_RATIOS = 31
TOOLS = CHECKOUT / ".tools/hosts/bin"
HOOK_RUNNERS = {
    "ralph-ci": [RALPH_CI, "run", "--hook", "pre-commit"],
    "pre-commit": ["pre-commit", "run"],
    "prek": [str(TOOLS / "prek"), "run"],
    "lefthook": [str(TOOLS / "lefthook"), "run", "pre-commit", "--no-auto-install"],
}
GIT_STATUS = ["git", "--no-optional-locks", "status", "--porcelain"]
scratch = tempfile.TemporaryDirectory(prefix="ralph-ci-bench-")
missed = []


def new_project():
    folder = Path(tempfile.mkdtemp(dir=scratch.name))
    return Project(folder / "project", folder / "outside")


def source_file(number):
    return f"pkg{number % 50}/mod{number // 5000}/file{number}.e{number % 20}"


def rule_table(count):
    """The first 20 rules go by extension and cover every file; the others go by folder too."""
    patterns = [f"*.e{n}" if n < 20 else f"pkg{n % 50}/**/*.e{n % 10}" for n in range(count)]
    return {
        "rules": [{"paths": pattern, "run": f"check{n}"} for n, pattern in enumerate(patterns)],
        "subagents": {f"check{n}": {"verify": "true {files}"} for n in range(count)},
    }


@cache
def repository(size):
    project = new_project()
    project.write({source_file(number): f"line {number}\n" * 5 for number in range(size)})
    hooks = [
        {"id": f"c{n}", "name": f"c{n}", "entry": "true", "language": "system", "files": rf"\.e{n}$"} for n in range(20)
    ]
    commands = {f"c{n}": {"glob": f"*.e{n}", "run": "true {staged_files}"} for n in range(20)}
    project.shell("git config gc.auto 0")
    time.sleep(1.1)  # git trusts the lstat only of files that are older than its index
    project.commit(
        {
            "notes.md": "notes\n",
            ".ralph-ci.yml": yaml.safe_dump(rule_table(20)),
            ".pre-commit-config.yaml": yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}),
            "lefthook.yml": yaml.safe_dump({"pre-commit": {"commands": commands}}),
        }
    )
    project.shell("git gc -q", timeout=600)
    return project


def run_once(project, argv, expected=0, cpu=False):
    """Milliseconds, and peak megabytes. With `cpu`, the time is CPU time, children's included."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    usage = project.outside / "usage"
    metered = [sys.executable, "-S", meter.__file__, usage, *argv]
    exit_code = subprocess.call(metered, cwd=project.root, env=project.env, **quiet)
    assert exit_code == expected, project.execute(*argv)
    seconds, cpu_seconds, megabytes = map(float, usage.read_text().split())
    return (cpu_seconds if cpu else seconds) * 1000, megabytes


def take_turns(project, commands, repeats, expected=0):
    """Each command's runs, after one to warm up."""
    turns = [[run_once(project, argv, expected) for argv in commands] for _ in range(repeats + 1)]
    return list(zip(*turns[1:], strict=True))


def medians(project, *commands, repeats=REPEATS, expected=0):
    """Each command's median time and memory."""
    all_runs = take_turns(project, commands, repeats, expected)
    return [tuple(map(statistics.median, zip(*runs, strict=True))) for runs in all_runs]


def times_and_ratio(project, *commands):
    """Each command's median time, and the first's against the second's.

    A shared machine changes speed from second to second, so the ratio is taken within each turn.
    """
    all_runs = take_turns(project, commands, REPEATS_FOR_RATIOS)
    times = [[elapsed for elapsed, _ in runs] for runs in all_runs]
    ratios = [first / second for first, second in zip(times[0], times[1], strict=True)]
    return [statistics.median(elapsed) for elapsed in times], statistics.median(ratios)


def table(*header):
    print(f"\n| {' | '.join(header)} | Target met |\n|{'---|' * (len(header) + 1)}")


def row(met, *cells):
    if not met:
        missed.append(cells)
    shown = (f"{cell:,.0f}" if isinstance(cell, int | float) else cell for cell in cells)
    print(f"| {' | '.join(shown)} | {'yes' if met else 'NO'} |", flush=True)


def config_beside(project, name, config):
    (project.outside / name).write_text(yaml.safe_dump(config))
    return ["--config", str(project.outside / name)]


def hooks():
    table("Commit", "Files", *(f"{name} (ms)" for name in HOOK_RUNNERS), "Against pre-commit")
    for case, staged, targets in (
        ("No rule matches", ["notes.md"], NO_RULE_TARGETS),
        ("Three checks", map(source_file, range(3)), THREE_CHECKS_TARGETS),
    ):
        staged = list(staged)
        for size, most in zip(SIZES, targets, strict=True):
            project = repository(size)
            project.write(dict.fromkeys(staged, "changed\n"))
            project.shell("git add -u")
            (ours, pre_commit, *others), ratio = times_and_ratio(project, *HOOK_RUNNERS.values())
            ahead = targets is THREE_CHECKS_TARGETS or size < SIZES[-1] or ours < min(others)
            row(ratio <= most and ahead, case, size, ours, pre_commit, *others, f"{ratio:.2f}")
            project.shell("git reset -q --hard; sleep 1.1; git update-index --refresh")
    _hook_after_init()


def _hook_after_init():
    """With the audit, as `init` configures a Python project."""
    project = new_project()
    project.write({source_file(number): "line\n" for number in range(SIZES[0])})
    peers = (repository(SIZES[0]).root / ".pre-commit-config.yaml").read_text()
    project.commit({**module_with_tests(0, rate=2), "notes.md": "notes\n", ".pre-commit-config.yaml": peers})
    project.shell("ralph-ci init && git add -A && git commit -qm init")
    project.shell("echo more >> notes.md; git add -u; sleep 1.1; git update-index --refresh")
    (ours, pre_commit), ratio = times_and_ratio(project, HOOK_RUNNERS["ralph-ci"], HOOK_RUNNERS["pre-commit"])
    row(
        ratio <= NO_RULE_TARGETS[0], "No rule matches, after `init`", SIZES[0], ours, pre_commit, "", "", f"{ratio:.2f}"
    )


def module_with_tests(number, rate):
    """Two files. Another `rate` changes the source and the values that its ten tests expect."""
    tests = [f"def test_{n}():\n    assert price({n}) == {n * rate}\n" for n in range(1, 11)]
    return {
        f"shop/prices{number}.py": f"def price(count):\n    return count * {rate}\n",
        f"tests/test_prices{number}.py": "\n\n".join([f"from shop.prices{number} import price\n", *tests]),
    }


def audit():
    """Half of the changed files are tests, in a repository of 1,000 other files."""
    project = new_project()
    project.write({source_file(number): "line\n" for number in range(SIZES[0])})
    for number in range(1_000):
        project.write(module_with_tests(number, rate=2))
    project.commit({".ralph-ci.yml": yaml.safe_dump(rule_table(20))})

    def stage(files):
        for number in range(files // 2):
            project.write(module_with_tests(number, rate=3))
        project.shell("git add -u; sleep 1.1; git update-index --refresh")

    command = [RALPH_CI, "audit", "--staged"]
    project.write(dict.fromkeys(map(source_file, range(3)), "changed\n"))
    stage(20)
    (audited, hook), ratio = times_and_ratio(project, command, HOOK_RUNNERS["ralph-ci"])
    table("`audit`, 20 files (ms)", "A hook with three checks (ms)", "Ratio")
    row(ratio <= 1.7, audited, hook, f"{ratio:.2f}")

    times = []
    for files in (200, 2_000):
        stage(files)
        ((elapsed, _),) = medians(project, command, repeats=3)
        times.append(elapsed)
    few, many = times
    table("`audit`, 200 files (ms)", "2,000 files (ms)", "Factor")
    row(many <= 11 * few, few, many, f"{many / few:.1f}")
    _audit_of_pictures()


def _audit_of_pictures():
    project = new_project()
    project.commit({"notes.md": "notes\n"})
    for number in range(200):
        project.write({f"pictures/{number}.png": b"\x89PNG\0" + os.urandom(3 * 10**6)})
    project.shell("git -c core.compression=0 add -A", timeout=600)
    ((elapsed, memory),) = medians(project, [RALPH_CI, "audit", "--staged"], repeats=3)
    table("`audit`, 200 new pictures of 3 MB (ms)", "Memory (MB)")
    row(memory <= 60, elapsed, memory)


def stop_hook():
    """With one uncommitted file, and no edit between the mark and the stop."""
    table("Files", "git status (ms)", "`agent-hook … start` (ms)", "`agent-hook … stop` (ms)", "Allowed (ms)")
    for size in (SIZES[0], SIZES[-1]):
        project = repository(size)
        project.write({"notes.md": "changed\n"})
        calls = [[RALPH_CI, "agent-hook", "claude", event] for event in ("start", "stop")]
        status, start, stop = (elapsed for elapsed, _ in medians(project, GIT_STATUS, *calls))
        # The hook exits 0 even where it fails, so its answer must be looked at.
        assert project.execute(*calls[1]).stdout == "{}\n"
        allowed = status + 150
        row(max(start, stop) <= allowed, size, status, start, stop, allowed)
        project.shell("git reset -q --hard")


def untracked():
    """CPU time of the stop hook, and the size of its marks after three conversations, beside 200 files of 1 MB."""
    table("Untracked (MB)", "Marks (MB)", "`start` (ms)", "`stop` (ms)", "`stop` after one edit (ms)", "Allowed (ms)")
    allowed = None
    for megabytes in (0, 200):
        project = new_project()
        project.commit({".ralph-ci.yml": yaml.safe_dump(rule_table(20)), source_file(0): ""})
        project.write({f"data/{number}.bin": os.urandom(10**6) for number in range(megabytes)})
        time.sleep(0.1)  # a file that has only just changed is read again
        times = []
        for number in range(REPEATS):
            call = f"""echo '{{"session_id": "{number % 3}"}}' | ralph-ci agent-hook claude"""
            scripts = (f"{call} start", f"{call} stop", f"echo {number} > {source_file(0)}; {call} stop")
            # The hook exits 0 even where it fails, so its answer must be looked at.
            times.append([run_once(project, ["sh", "-c", f'[ "$({each})" = {{}} ]'], cpu=True)[0] for each in scripts])
        assert project.json_of_last_run()["changed_files"] == [source_file(0)]
        start, idle, edited = map(statistics.median, zip(*times, strict=True))
        stored = sum(file.stat().st_size for file in project.root.glob(".git/**/*") if file.is_file()) / 10**6
        allowed = allowed or 1.25 * edited
        row(edited <= allowed and stored <= megabytes + 1, megabytes, stored, start, idle, edited, allowed)


def rounds():
    """The difference between runs of 11 rounds and of 1, in each of which the agent edits and a check runs."""
    table("Files", "git status (ms)", "A round (ms)", "Allowed (ms)", "A whole run of one round (ms)")
    for size in SIZES:
        project = repository(size)
        agent = {
            "command": "echo $RANDOM >> notes.md; echo RALPH_LOOP_OPEN_FAILURES=1; echo RALPH_LOOP_CHANGED_FILES=1"
        }
        config = {"agent": agent, "subagents": {"work": {"prompt": "Work.", "verify": "true", "required": False}}}
        run = [
            RALPH_CI,
            "run",
            "work",
            "--file",
            "notes.md",
            *config_beside(project, "rounds.yml", config),
            "--max-rounds",
        ]
        (status, _), (one, _), (eleven, _) = medians(project, GIT_STATUS, [*run, "1"], [*run, "11"], repeats=5)
        each = (eleven - one) / 10
        allowed = 5 * status + 100
        row(each <= allowed, size, status, each, allowed, one)
        project.shell("git reset -q --hard")


def sandbox():
    """The difference between runs of 21 checks and of 1. What a run pays once is the probe and the imports."""
    project = new_project()
    project.env["PATH"] = f"{CHECKOUT}/.tools/bubblewrap/bin:{project.env['PATH']}"
    project.commit({"notes.md": "notes\n"})
    project.shell("cd; mkdir -p .ssh .gnupg .aws .config/gh .claude; touch .netrc .npmrc .claude.json")
    commands = []
    for is_on in (False, True):
        for count in (1, 21):
            config = {"sandbox": is_on, "subagents": {"work": {"verify": [f"true {n}" for n in range(count)]}}}
            beside = config_beside(project, f"{is_on}-{count}.yml", config)
            commands.append([RALPH_CI, "run", "work", "--file", "notes.md", *beside])
    plain_one, plain_many, one, many = (elapsed for elapsed, _ in medians(project, *commands, repeats=7))
    plain, confined = (plain_many - plain_one) / 20, (many - one) / 20
    table("A plain command (ms)", "A sandboxed one (ms)", "Later by (ms)", "A run of one check is later by (ms)")
    row(confined - plain <= 60, plain, confined, confined - plain, one - plain_one)


def views():
    """From the files that differ to the end of a command that does nothing. The first view also probes, or copies."""
    table("View", "Files", "The first (ms)", "Each further one (ms)")
    project = repository(SIZES[-1])
    files = {source_file(number): Content(FILE, b"other\n") for number in range(10)} | {source_file(10): None}
    command = Command("check", ["true"], project.root, project.env)
    for kind, name, repeats in (("bubblewrap", "Overlay", REPEATS), ("copy", "Copy", 3)):
        path = path_for(kind, project.outside / kind, f"{CHECKOUT}/.tools/bubblewrap/bin:{project.env['PATH']}")
        times = []
        with mock.patch.dict(os.environ, PATH=path), closing(Views(Repository(project.root), LocalRunner())) as shown:
            for _ in range(repeats + 1):
                started = time.perf_counter()
                with shown.showing(files) as view:
                    assert view.runner.run(command, timeout=60, on_stdout=print).exit_code == 0
                times.append((time.perf_counter() - started) * 1000)
        further = statistics.median(times[1:])
        row(kind == "copy" or further <= 150, name, SIZES[-1], times[0], further)


def plan_command(project, rules):
    return [RALPH_CI, "plan", "--all", "--format", "json", *config_beside(project, f"{rules}.yml", rule_table(rules))]


def plan():
    table("`plan --all`, 100,000 files, 50 rules (ms)", "git status (ms)", "Ratio", "Memory (MB)")
    project = repository(SIZES[-1])
    (status, _), (elapsed, memory) = medians(project, GIT_STATUS, plan_command(project, 50))
    row(elapsed <= 5 * status and memory < 150, elapsed, status, f"{elapsed / status:.1f}", memory)


def nights():
    table("Calls in the first night", "Calls in the second, 20 of 2,000 files changed")
    project = new_project()
    files = {f"src/{number:04}.php": f"{number}\n" for number in range(2_000)}
    project.with_subagent(paths="src/", files=files, batch=10, top={"max_calls": 500})
    first = project.run("--all", timeout=600).entry()["agent_calls"]
    project.commit(dict.fromkeys(list(files)[::100], "changed\n"))
    second = project.run("--all").entry()["agent_calls"]
    row(second == 2, first, second)


def jobs():
    table("40 batches of 2 s, `--jobs 1` (ms)", "`--jobs 8` (ms)", "Quicker by")
    project = new_project()
    project.with_subagent("sleep 2; answer 0 0", paths="src/", files={f"src/{n}": f"{n}\n" for n in range(40)}, batch=1)
    one, eight = (run_once(project, [RALPH_CI, "run", "--all", "--no-cache", "--jobs", count])[0] for count in "18")
    row(one / eight >= 6.5, one, eight, f"{one / eight:.1f}")


def growth():
    table("Ten times the", "Time (ms)", "Factor", "Memory (MB)", "Factor")

    def compare(what, small, large, most=11):
        time_factor, memory_factor = (after / before for before, after in zip(small, large, strict=True))
        times, memories = (f"{before:,.0f} to {after:,.0f}" for before, after in zip(small, large, strict=True))
        row(
            max(time_factor, memory_factor) <= most, what, times, f"{time_factor:.1f}", memories, f"{memory_factor:.1f}"
        )

    def both(project, small, large, **options):
        return medians(project, small, large, repeats=3, **options)

    by_size = [medians(repository(size), [RALPH_CI, "run", "--all"], repeats=3)[0] for size in SIZES[1:]]
    compare("files (`run --all`, 10,000 to 100,000)", *by_size)
    project = repository(10_000)
    compare("rules (`plan --all`, 50 to 500)", *both(project, plan_command(project, 50), plan_command(project, 500)))
    project = new_project()
    project.with_subagent(prompt=None, verify="seq -f 'note.txt:%g: wrong' $(cat \"$OUTSIDE/count\"); false")
    few, many = (["sh", "-c", f'echo {count} > "$OUTSIDE/count"; exec ralph-ci run'] for count in (5_000, 50_000))
    compare("findings (5,000 to 50,000)", *both(project, few, many, expected=1))
    compare("files in batches of 50 (2,000 to 20,000)", run_in_batches(2_000), run_in_batches(20_000))
    compare("new files in batches of 500, no agent (2,000 to 20,000; CPU)", *map(fix_in_batches, (2_000, 20_000)), 13)
    compare("new test files that the guards judge (600 to 6,000)", run_with_new_tests(600), run_with_new_tests(6_000))
    compare("accepted findings (500 to 5,000; CPU)", run_with_accepted(500), run_with_accepted(5_000))


def run_with_accepted(count):
    """The agent reports them all again. Half are in one file, and the others in a file each."""
    project = new_project()
    half = count // 2
    files = {f"src/{number}.txt": "start:\n  unclear\n" for number in range(half)}
    files["src/long.txt"] = "".join(f"start {number}:\n  unclear\n" for number in range(half))
    accepted = []
    for path, content in files.items():
        text = FileText(content.encode())
        for line in range(2, content.count("\n") + 1, 2):
            accepted.append(text.accept("work", Finding("unclear", path, line), "Agreed"))
            with (project.outside / Path(path).name).open("a") as answer:
                answer.write(f"RALPH_LOOP_FINDING={path}:{line}: unclear again\n")
    files[".ralph-ci-baseline.json"] = Baseline(None).render(accepted)
    script = 'tr "\\0" "\\n" < "$RALPH_LOOP_FILES" | sed "s|^src|$OUTSIDE|" | xargs cat; answer 1 0'
    project.with_subagent(script, paths="src/", files=files, batch=50, write=[], top={"max_calls": count})
    time.sleep(1.1)
    project.shell("git update-index -q --refresh || true")
    runs = [run_once(project, [RALPH_CI, "run", "--all", "--no-cache"], cpu=True) for _ in range(3)]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def run_in_batches(count):
    project = new_project()
    project.with_subagent(paths="src/", batch=50, top={"max_calls": count})
    project.write({f"src/{number}.txt": f"{number}\n" for number in range(count)})
    project.shell("sleep 1.1; git add -A; git -c gc.auto=0 commit -qm many; git gc -q", timeout=600)
    return medians(project, [RALPH_CI, "run", "--no-cache", "--base", "HEAD~1"], repeats=3)[0]


def fix_in_batches(count):
    project = new_project()
    project.with_subagent(paths="src/", prompt=None, batch=500, fix="true {files}", verify="true {files}")
    project.write({f"src/{number}.txt": f"{number}\n" for number in range(count)})
    time.sleep(1.1)
    runs = [run_once(project, [RALPH_CI, "run"], cpu=True) for _ in range(3)]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def run_with_new_tests(count):
    project = new_project()
    for number in range(count):
        (project.outside / "new").mkdir(exist_ok=True)
        (project.outside / f"new/test_{number}.py").write_text(f"def test_it():\n    assert f({number}) == {number}\n")
    project.with_subagent('[ -d tests ] || cp -R "$OUTSIDE/new" tests; answer 0 0', write="tests/")
    afresh = ["sh", "-c", "rm -rf tests; exec ralph-ci run --no-cache --on-fix pass"]
    return medians(project, afresh, repeats=3)[0]


if __name__ == "__main__":
    cases = {
        case.__name__: case
        for case in (hooks, audit, stop_hook, untracked, rounds, sandbox, views, plan, nights, jobs, growth)
    }
    # pip compiled pre-commit when it installed it, but leaves an editable install as source.
    if not compileall.compile_dir(CHECKOUT / "ralph_ci", quiet=1):
        sys.exit("ralph_ci/ could not be byte-compiled, so the times would include compiling it.")
    with scratch:
        for name in sys.argv[1:] or cases:
            cases[name]()
    sys.exit(bool(missed))
