import json

FILES = {f"src/{number}.py": "fine\n" for number in range(12)}


def shards(project, total=2):
    return [project.run("--all", "--shard", f"{number}/{total}").folder for number in range(1, total + 1)]


def merge(project, *folders):
    out = project.outside / "merged"
    done = project.ralph("merge", *folders, "--out", out)
    return done.code, json.loads((out / "run.json").read_text())


def test_a_file_keeps_its_shard_as_others_come_and_go(project):
    project.with_subagent(paths="src/", files=FILES, per_file=True)
    before = set(project.planned("--all", "--shard", "1/2")["work"])
    project.shell("git rm -q src/0.py; touch src/00.py")
    assert set(project.planned("--all", "--shard", "1/2")["work"]) ^ before <= {"src/0.py", "src/00.py"}
    assert 0 < len(before) < len(FILES)


def test_merge_is_green_only_with_every_shard_of_one_commit(project):
    project.with_subagent(
        prompt=None, paths="src/", files=FILES, batch=4, verify="true {files}", top={"verify": "true"}
    )
    one, two = shards(project)
    code, merged = merge(project, one, two)
    files = {entry["name"]: entry["files"] for entry in merged["subagents"]}
    assert code == 0
    assert files["work"] == sorted(FILES)
    assert "verify" in files
    assert merge(project, one)[0] == merge(project, one, one)[0] == 3
    project.commit()
    code, merged = merge(project, one, shards(project)[1])
    assert code == 3
    assert "different commits" in merged["reason"]


def test_shards_with_fixes_are_red_and_give_one_patch(project):
    project.with_subagent(prompt=None, paths="src/", files=FILES, per_file=True, fix="sed -i s/fine/good/ {files}")
    code, merged = merge(project, *shards(project))
    assert (code, merged["fixed_files"]) == (1, sorted(FILES))
    project.shell('git checkout -q src; git apply "$OUTSIDE/merged/fixes.patch"')
    assert {project.read(name) for name in FILES} == {"good\n"}
