"""Large and deep things, in a small address space."""

IN_A_GIGABYTE = ("sh", "-c", 'ulimit -v 1048576; exec ralph-ci "$@"', "sh")
FIRST_CALL = '[ "$RALPH_LOOP_ROUND" = 1 ]'


def test_twelve_large_files_are_taken_back(project):
    make = "for i in $(seq 12); do echo $i > $i.dat; truncate -s 40M $i.dat; done"
    project.with_subagent(f"{FIRST_CALL} && {{ {make}; }}; answer 0 0", write="*.txt")
    outcome = project.execute(*IN_A_GIGABYTE, "run", timeout=300)
    assert outcome.code == 0, outcome
    assert not list(project.root.glob("*.dat"))
    assert project.calls == 2


def test_forty_calls_run_at_once(project):
    files = {f"src/{number}.txt": f"{number}\n" for number in range(40)}
    project.with_subagent("sleep 3; answer 0 0", paths="src/", files=files, batch=1, top={"jobs": 40})
    outcome = project.execute(*IN_A_GIGABYTE, "run", "--all", timeout=300)
    assert outcome.code == 0, outcome
    assert "40 agent calls" in outcome.stdout


def test_a_file_that_lies_1100_folders_deep_is_taken_back(project):
    make = "folder=$(printf 'a/%.0s' $(seq 1100)); mkdir -p $folder; touch $folder/f"
    project.with_subagent(f"{FIRST_CALL} && {{ {make}; }}; answer 0 0", write="*.txt")
    try:
        outcome = project.run()
        assert outcome.code == 0, outcome
        assert not (project.root / "a").exists()
    finally:
        project.shell("rm -rf a .git/ralph-ci .ralph-ci")  # too deep for pytest's own clean-up
