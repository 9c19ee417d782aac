"""A random rule table, run plainly and then side by side, from a warm cache and in shards."""

import random

from tests.proof.observing import differing, files_of

FOLDERS = ("a", "b", "c")
GLOSSARY = "terms/glossary.txt"

# Its answer depends only on its files and, where it is told so, on the glossary. It mends `typo`. `bad` is beyond it,
# and so is `vague` under a strict glossary.
_AGENT = f"""
open=0 changed=0
while IFS= read -rd '' file; do
  text=$(< "$file")
  if [[ $text == *typo* && -n $MAY_EDIT ]]; then
    echo "${{text//typo/fine}}" > "$file"; changed=$((changed + 1))
  elif [[ $text == *typo* || $text == *bad* ]]; then
    open=$((open + 1))
  elif [[ $text == *vague* && -n $READS_GLOSSARY && $(< {GLOSSARY}) == *fine* ]]; then
    open=$((open + 1))
  fi
done < "$RALPH_LOOP_FILES"
answer $open $changed
"""
_NO_TYPO = "! grep -Hn typo {files}"
_MEND = 'for file in {files}; do text=$(< "$file"); echo "${text//typo/fine}" > "$file"; done'


def _random_subagent(chance, folder):
    editor = {"prompt": "Mend typos.", "env": {"MAY_EDIT": "1"}}
    reviewer = {"prompt": "Review.", "write": []}
    by_glossary = {**reviewer, "inputs": GLOSSARY, "env": {"READS_GLOSSARY": "1"}}
    kinds = [
        {**editor, "batch": 2},
        {**editor, "batch": 1, "verify": _NO_TYPO, "call": "on_failure"},
        {**editor, "write": f"/{folder}/"},
        {**editor, "write": f"/{folder}/", "per_file": True, "verify": f"! grep -rn typo {folder}"},
        {**reviewer, "batch": 2},
        reviewer,
        {**by_glossary, "batch": 2},
        {**by_glossary, "per_file": True},
        {"fix": _MEND, "verify": _NO_TYPO, "per_file": chance.random() < 0.5},
        {"verify": "! grep -rn typo a b c"},
    ]
    return {**chance.choice(kinds), "required": chance.random() < 0.9}


def random_config(chance):
    rules = []
    subagents = {}
    for number in range(chance.randint(2, 4)):
        folder = chance.choice(FOLDERS)
        subagent = _random_subagent(chance, folder)
        if subagents and chance.random() < 0.2:
            subagent["after"] = chance.choice(sorted(subagents))
        rules.append({"paths": f"/{folder}/", "run": f"s{number}"})
        subagents[f"s{number}"] = subagent
    glossary = ("glossary", {"prompt": "Mend typos.", "env": {"MAY_EDIT": "1"}, "write": "/terms/"})
    order = list(subagents.items())
    order.insert(chance.randint(0, len(order)), glossary)
    gate = {"verify": "! grep -rn bad a b c"} if chance.random() < 0.2 else {}
    return {"rules": [*rules, {"paths": "/terms/", "run": "glossary"}], "subagents": dict(order), **gate}


def random_files(chance):
    words = chance.choice([["fine"] * 3 + ["vague"], ["fine"] * 6 + ["vague", "typo"], ["fine"] * 6 + ["typo", "bad"]])
    files = {f"{folder}/{number}.txt": f"{chance.choice(words)}\n" for folder in FOLDERS for number in range(3)}
    return {**files, GLOSSARY: chance.choice(["lax\n", "lax\n", "fine\n", "typo\n"])}


def play(project, seed):
    """Gives the plain run's exit code, the calls that the cache saved, and how the other runs differ from the plain."""
    chance = random.Random(seed)
    config = random_config(chance)
    yesterday = random_files(chance)
    project.configure(config, _AGENT, yesterday)
    project.run("--all")
    project.commit({**yesterday, **dict(chance.sample(sorted(random_files(chance).items()), 4))})

    def run(*flags):
        outcome = project.run("--all", *flags)
        tree = files_of(project)
        project.shell("git checkout -q .")
        return outcome, tree

    plain, plain_tree = run("--jobs", "1", "--no-cache")
    others = {"side by side": run("--jobs", "4", "--no-cache"), "cached": run("--jobs", "1")}
    differences = []
    for name, (outcome, tree) in others.items():
        if outcome.code != plain.code:
            differences.append(f"{name}: exit {outcome.code}, not {plain.code}")
        # What a red run leaves depends on who got how far.
        if plain.code == 0 and tree != plain_tree:
            differences.append(f"{name}: other fixes to {differing(tree, plain_tree)}")
    total = chance.randint(2, 3)
    shards = [str(run("--shard", f"{number}/{total}")[0].folder) for number in range(1, total + 1)]
    merged = project.ralph("merge", *shards, "--out", str(project.outside / "merged"))
    # No check has seen the shards' fixes together, so any fix makes the joined run red.
    expected = plain.code or int(bool(plain.report["fixed_files"]))
    if merged.code != expected:
        differences.append(f"sharded: exit {merged.code}, not {expected}")
    saved = sum(entry["calls_saved"] for entry in others["cached"][0].report["subagents"])
    return plain.code, saved, differences
