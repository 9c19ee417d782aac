import json

import pytest

from tests.checks.running import check


def faults(project, files, **settings):
    """Each finding as `rule name`. The first file is the source, unless it is alone."""
    project.write({name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()})
    *source, target = files
    outcome = check(project, builtin="translations", **{"source": source, "targets": [target], **settings})
    return [" ".join([finding.rule, *finding.message.split("`")[1:2]]) for finding in outcome.findings]


def test_each_finding_has_its_place_and_the_agent_gets_the_source_text(project):
    source = {"a": "A", "b": "Absent", "c": "C", "d": "D", "e": "Hi {name}", "f": "F", "comma": ",", "blank": ""}
    target = '{\n"a": "Ä",\n"c": null,\n"d": "",\n"e": "Hallo",\n"f": " ",\n"comma": " ",\n"old": "Alt"}'
    project.write({"l/en.json": json.dumps(source), "l/de.json": target})
    outcome = check(project, builtin="translations", targets=["l/{locale}.json"])
    assert [(str(finding), finding.rule, finding.level) for finding in outcome.findings] == [
        ("l/de.json:2: `b` has no translation", "missing", "error"),
        ("l/de.json:3: `c` has no translation", "missing", "error"),
        ("l/de.json:4: `d` has no translation", "missing", "error"),
        ("l/de.json:5: `e` lacks {name}", "placeholder", "error"),
        ("l/de.json:6: `f` has no translation", "missing", "error"),
        ("l/de.json:8: `old` is not in the source", "extra", "warning"),
    ]
    assert '"Absent"' in outcome.output
    assert '"Absent"' in outcome.excerpts[outcome.findings[0]]


def test_flat_and_nested_keys_are_one_but_no_message_serves_twice(project):
    source = {"a": {"b": "B", "c": "C"}, "a.c": "D"}
    assert faults(project, {"en.json": source, "de.json": {"a.b": "B", "a.c": "D"}}) == ["missing a.c"]


def test_a_key_that_is_the_text_needs_no_source_value(project):
    assert faults(project, {"en.json": {"Log in": ""}, "de.json": {}}) == ["missing Log in"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("de.yml", "de:\n  a: Ä", []),
        ("no.yml", "no:\n  a: Æ", []),
        ("pt-BR.yml", "'pt_BR':\n  a: Á", []),
        ("german.yml", "de:\n  a: Ä", []),
        ("de.yml", "de:", ["missing a"]),
        ("de.yml", "de:\na: Ä", ["missing a"]),
        ("de.yml", "en:\n  a: Ä", ["check-failed en"]),
    ],
)
def test_the_root_key_of_rails(project, name, content, expected):
    assert faults(project, {"en.yml": "en:\n  a: A", name: content}) == expected


def test_a_lone_section_is_no_root_key(project):
    assert faults(project, {"a.en.yml": "id:\n  a: A\n  b: B", "a.de.yml": "id:\n  a: Ä"}) == ["missing id.b"]


@pytest.mark.parametrize("joint", [".", "_"])
@pytest.mark.parametrize(
    ("locale", "forms", "expected"),
    [
        ("ja", "other", []),
        ("ru", "one few many", []),
        ("ar", "zero one two few many other", []),
        ("fr", "one other", []),
        ("de", "other", ["missing files"]),
        ("de", "one", ["missing files"]),
        ("de", "", ["missing files"]),
        ("pl", "one other", ["plural files"]),
    ],
)
def test_plural_forms_differ_by_language(project, joint, locale, forms, expected):
    source = {f"files{joint}{form}": "{{count}} files" for form in ("zero", "one", "other")}
    target = {f"files{joint}{form}": "{{count}} x" for form in forms.split()}
    assert faults(project, {"en.json": source, f"{locale}.json": target}) == expected


@pytest.mark.parametrize(
    ("source", "locale", "target", "expected"),
    [
        ({"a": {"one": "One", "other": "%{count}"}}, "ja", {"a": "%{count}"}, []),
        ({"a": "%{count}"}, "ru", {"a": {"one": "%{count}", "few": "%{count}", "many": "%{count}"}}, []),
        ({"a": "{{count}}", "a_plural": "{{count}}s"}, "ru", {f"a_{n}": "{{count}}" for n in range(3)}, []),
        ({"a": "{{count}}", "a_plural": "{{count}}s"}, "de", {"a": "{{count}}"}, ["missing a"]),
        ({"a": {"one": "1", "two": "2", "six": "6", "other": "?"}}, "ja", {"a": {"six": "6", "other": "?"}},
         ["missing a.one", "missing a.two"]),
        ({"a": "Kind", "a_other": "Other kind"}, "de", {"a": "Art"}, ["missing a_other"]),
        ({"a_other": "{{count}} other", "a_others": "{{count}} others"}, "de",
         {"a_other": "{{count}} anderer", "a_others": "{{count}} andere"}, []),
        ({"a": "Kind", "a_1": "First", "a_one": "One", "a_other": "{{count}}"}, "de",
         {"a_one": "Eine", "a_other": "{{count}}"}, ["missing a", "missing a_1"]),
    ],
)  # fmt: skip
def test_what_is_a_plural_and_what_only_looks_so(project, source, locale, target, expected):
    assert faults(project, {"en.json": source, f"{locale}.json": target}) == expected


PO = """msgid ""
msgstr "Plural-Forms: nplurals=3; plural=0;\\n"

#, fuzzy
msgid "Old"
msgstr "Staro"

#, fuzzy
msgid "Empty"
msgstr ""

msgid "One file"
msgid_plural "%d files"
msgstr[0] "%d a"
msgstr[1] "%d b"

msgid "One day"
msgid_plural "%d days"
msgstr[0] "Jeden"
msgstr[1] "%d b"
msgstr[2] "%d c"

msgid "Hi %(name)s"
msgstr "%(imie)s"
"""


def test_gettext_holds_its_own_source(project):
    expected = ["fuzzy Old", "missing Empty", "missing One file", "placeholder Hi %(name)s"]
    assert faults(project, {"pl.po": PO}) == expected


def test_a_template_shows_what_a_catalogue_has_not_got_yet(project):
    files = {"app.pot": 'msgctxt "menu"\nmsgid "Open"\nmsgstr ""', "de.po": 'msgid "Open"\nmsgstr "Offen"'}
    assert faults(project, files) == ["missing menu|Open", "extra Open"]


def xliff(*units, original="file.ext"):
    body = "".join(
        f'<trans-unit id="{name}"><source>{source}</source>{rest}</trans-unit>' for name, source, rest in units
    )
    return f'<xliff version="1.2"><file original="{original}"><body>{body}</body></file></xliff>'


DONE = "<target>Fertig</target>"


def test_symfonys_units_are_matched_by_source_whatever_their_ids(project):
    source = xliff((1, "a", DONE), (2, "b", DONE), (2, "c", DONE))
    target = xliff((1, "c", DONE), (2, "a", DONE))
    assert faults(project, {"en.xlf": source, "de.xlf": target}) == ["missing b"]


def test_angulars_units_are_matched_by_id(project):
    source = xliff((11, "Open", ""), (12, "Hi <x id='PH'/>", ""), original="ng2.template")
    target = xliff((13, "Open", DONE), (12, "Hi <x id='PH'/>", DONE), original="ng2.template")
    assert faults(project, {"a.xlf": source, "a.de.xlf": target}) == [
        "missing Open",
        "placeholder Hi {{PH}}",
        "extra Open",
    ]


def test_unfinished_and_outdated_units_are_fuzzy(project):
    source = xliff(("a", "A", ""), ("b", "New text", ""), ('c" translate="no', "C", ""))
    target = xliff(("a", "A", '<target state="needs-translation">A</target>'), ("b", "Old text", DONE))
    assert faults(project, {"en.xlf": source, "de.xlf": target}) == ["fuzzy a", "fuzzy b"]


@pytest.mark.parametrize(
    "files",
    [
        {"en.json": "{", "de.json": {"a": "A"}},
        {"en.json": {"a": "A"}, "de.json": "{"},
        {"en.json": {}, "de.json": {}},
        {"de.json": {"a": "A"}},
        {"de.xlf": "<xliff/>"},
    ],
)
def test_where_nothing_was_compared_no_baseline_can_make_it_green(project, files):
    assert [fault.split()[0] for fault in faults(project, files)] == ["check-failed"]


def test_links_that_leave_the_repository_and_huge_files_are_not_read(project):
    (project.outside / "private.json").write_text('{"private": "text"}')
    (project.root / "de.json").symlink_to(project.outside / "private.json")
    project.write({"en.json": '{"a": "A"}', "fr.json": b" " * (20 * 2**20 + 1)})
    outcome = check(project, builtin="translations", targets=["{locale}.json"])
    assert outcome.open_failures == 2
    assert "private" not in outcome.output
    assert "20 MiB" in outcome.output


@pytest.mark.parametrize(
    ("files", "targets", "script"),
    [
        ({"en.json": '{"a": "A"}', "de.json": "{}", "fr.json": '{"a": "À"}'}, "{locale}.json", "rm -f de.json"),
        ({"de.po": 'msgid "a"\nmsgstr "Ä"\nmsgid "b"\nmsgstr ""\n'}, "de.po", "sed -i 3,4d de.po"),
    ],
)
def test_an_agent_can_not_go_green_by_deleting_what_is_untranslated(project, files, targets, script):
    verify = {"check": "translations", "targets": targets}
    project.with_subagent(f"{script}; answer 0 0", files=files, verify=verify, call="on_failure", max_rounds=2)
    outcome = project.run()
    assert outcome.code == 1
    assert outcome.findings(rule="test-lost")
    assert {name: project.read(name) for name in files} == files
