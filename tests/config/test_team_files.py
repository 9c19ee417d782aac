"""A team's own subagent files, rules and skills."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.app.config_loading import TABLES
from ralph_ci.config.loader import parse_config
from ralph_ci.core.markers import read_claim

TASK = ".cursor/agents/subagent-work.md"
RULE = ".cursor/rules/backend/010-sql.mdc"
SKILL = ".cursor/skills/skill-build/SKILL.md"
WORK = "agent: claude\nrules: [{paths: '*', run: work}]\n"


class Files(dict):
    def read(self, path, limit):
        if path not in self:
            return None
        return self[path].encode()[:limit]

    def below(self, folder):
        return sorted(path for path in self if path.startswith(f"{folder}/"))


def parse(files, config=WORK, **options):
    return parse_config(config.encode(), "c.yml", Files(files), TABLES, **options)


def in_prompt(files, changed=(), config=WORK, **options):
    return [document.path for document in parse(files, config, **options).subagents["work"].context_for(changed)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See @010-sql.", [RULE]),
        ("See @backend/010-sql.mdc, please", [RULE]),
        (f"(@{RULE})", [RULE]),
        (f"@./{RULE}", [RULE]),
        ("Read `010-sql.mdc`.", [RULE]),
        (f"[SQL](mdc:{RULE})", [RULE]),
        ("见@skill-build。", [SKILL]),
        ("@.cursor/skills/skill-build/", [SKILL]),
        ("`skill-build/SKILL.md`", [SKILL]),
        ("`SKILL.md`, `010-sql.md`, me@010-sql, @docs/guide.md, *.mdc, @a/../../b.mdc", []),
    ],
)
def test_how_a_task_names_a_rule_or_skill(text, expected):
    assert in_prompt({TASK: text, RULE: "Rule.", SKILL: "Skill.", "docs/guide.md": "Guide."}) == expected


def test_names_are_followed_through_a_cycle_and_from_context():
    files = {RULE: "Back to @skill-build.", SKILL: "Mind @010-sql."}
    assert in_prompt({TASK: "@skill-build", **files}) == [SKILL, RULE]
    assert in_prompt(files, config=WORK + "subagents: {work: {prompt: Look., context: 010-sql}}") == [RULE, SKILL]


@pytest.mark.parametrize(
    "globs",
    [
        "*.css,*.php",
        " *.css, src/**/*.php  # both",
        ' "*.css, *.php"',
        """ ["*.css", '**/*.{php, twig}']""",
        "\n  - '*.css'\n  - src/",
        " [\n  '*.css',\n  '*.php'\n]",
    ],
    ids=["bare", "commented", "quoted", "flow-list", "block-list", "spread"],
)
def test_a_rule_applies_where_its_globs_match(globs):
    files = {TASK: "Look.", RULE: f"---\nglobs:{globs}\nalwaysApply: false\n---\nUse @skill-build.", SKILL: "Skill."}
    assert in_prompt(files, ["a.md", "src/shop/a.php"]) == [RULE, SKILL]
    assert in_prompt(files, ["a.css"]) == [RULE, SKILL]
    assert in_prompt(files, ["a.md", "false"]) == []


def test_only_a_task_of_cursors_for_another_agent_gets_the_rules_that_always_apply():
    rule = {RULE: "---\nglobs:\nalwaysApply: true\n---\nRule."}
    assert in_prompt({TASK: "Look.", **rule}) == [RULE]
    assert in_prompt({TASK: "Look.", **rule}, agent="cursor") == []
    assert in_prompt({TASK: "See @010-sql.", **rule}, agent="cursor") == [RULE]
    assert in_prompt({".claude/agents/work.md": "Look.", **rule}) == []


def test_an_edited_rule_changes_the_digest():
    digests = {parse({TASK: "Look.", RULE: f"---\nglobs: *.sql\n---\n{text}"}).digest for text in ("One.", "Two.")}
    assert len(digests) == 2


def test_what_names_nothing_or_cant_be_used_is_a_warning():
    files = {
        TASK: "@skill-biuld, `gone.mdc`, @param and `notes.md`",
        SKILL: "Skill.",
        RULE: "---\nglobs: ../up\n---\nRule.",
        ".cursor/rules/binary.mdc": "\0",
    }
    misspelt, gone, binary, glob = parse(files).warnings
    assert misspelt == f"{TASK}: `@skill-biuld` names no rule or skill. Did you mean `skill-build`?"
    assert "`gone.mdc`" in gone
    assert "binary.mdc is not a text file" in binary
    assert "`../up` is left out" in glob


def test_the_teams_task_is_added_to_a_bundled_one_but_not_to_an_own_prompt():
    config = WORK + "subagents: {work: {uses: fix-tests, verify: x}}"
    bundled = parse({}, config).subagents["work"].task
    assert parse({TASK: "Ours."}, config).subagents["work"].task == f"{bundled}\n\nOurs."
    assert parse({TASK: "Ours."}, config.replace("x}", "x, prompt: Mine.}")).subagents["work"].task == "Mine."


def test_the_long_name_means_the_entry_unless_it_has_its_own():
    config = "rules: [{paths: '*', run: [subagent-a, a]}]\nsubagents: {b: {fix: x, after: subagent-a}, a: {fix: x}}"
    parsed = parse({}, config, named=["subagent-b"])
    assert list(parsed.subagents) == ["a", "b"]
    assert parsed.rules[0].run == ("a",)
    assert parse({}, config.replace("b: {fix: x, after: subagent-a}", "subagent-a: {fix: y}")).rules[0].run == (
        "subagent-a",
        "a",
    )


@given(st.text("@`./-*,[]{}\"' \n#mdcglobs:\\"))
def test_no_text_of_a_rule_stops_the_config(text):
    files = {TASK: f"Look. {text}", RULE: f"---\nalwaysApply: no\nglobs:{text}\n---\nRule. {text}"}
    assert set(in_prompt(files, ["a.c"])) <= {RULE}


def test_a_run_by_the_long_name_has_the_checks_the_rules_and_a_linked_skill(project):
    files = {
        TASK: "Use @skill-build and @skill-gone.",
        "shared/build/SKILL.md": "How to build.",
        ".cursor/rules/text.mdc": "---\nglobs: *.txt\n---\nFor text.",
        ".cursor/rules/css.mdc": "---\nglobs: *.css\n---\nFor styles.",
    }
    project.shell("mkdir -p .cursor/skills; ln -s ../../shared/build .cursor/skills/skill-build")
    project.with_subagent(prompt=None, files=files, verify="false", max_rounds=1)
    for call, flags in enumerate([[], ["--config-from", "HEAD"]], 1):
        assert project.run("subagent-work", *flags).verdict() == (1, "exhausted")
        assert "How to build." in project.prompt(call)
        assert "For text." in project.prompt(call)
        assert "For styles." not in project.prompt(call)
    validated = project.ralph("validate")
    assert validated.code == 0
    assert "`@skill-gone` names no rule or skill" in validated.stdout


@pytest.mark.parametrize("word", ["keine", "Nein.", "**aucun**", "无。", "N/A", "(none)", "Нет", "なし", "no"])
def test_a_word_for_none_says_nothing(word):
    claim = read_claim(f"RALPH_LOOP_FINDING={word}\nRALPH_LOOP_BLOCKED={word}")
    assert claim.findings == ()
    assert claim.blocker is None


def test_a_sentence_that_starts_with_such_a_word_is_a_blocker():
    assert read_claim("RALPH_LOOP_BLOCKED=keine Datenbank").blocker == "keine Datenbank"
