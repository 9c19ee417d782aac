import codecs
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.checks.translations.formats import SUFFIXES, read_catalog
from ralph_ci.checks.translations.messages import Unreadable


def catalog(name, content):
    return read_catalog(content.encode() if isinstance(content, str) else content, name)


def texts(name, content):
    return {message.name: message.text for message in catalog(name, content).messages}


def xliff(units, declaration=""):
    namespace = 'xmlns="urn:oasis:names:tc:xliff:document:1.2"'
    return f'{declaration}<xliff version="1.2" {namespace}>\n<file original="a"><body>\n{units}\n</body></file></xliff>'


SAMPLES = {
    "de.json": '{\n"a": "Größe",\n"b": "Zwei"\n}\n',
    "de.yml": "# note\na: Größe\nb: Zwei\n",
    "de.php": "<?php return [\n'a' => 'Größe',\n'b' => 'Zwei'];\n",
    "de.properties": "# note\na = Größe\nb = Zwei\n",
    "de.po": '\n#, c-format\nmsgid "a"\nmsgstr "Größe"\nmsgid "b"\nmsgstr "Zwei"\n',
    "de.xlf": xliff(
        '<trans-unit id="a"><source>a</source><target>Größe</target></trans-unit>\n'
        '<trans-unit id="b"><source>b</source><target>Zwei</target></trans-unit>'
    ),
}
WAYS_TO_SAVE = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "two marks": lambda text: codecs.BOM_UTF8 + text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_way_to_save_gives_the_same_messages_and_lines(name, way):
    plain = catalog(name, SAMPLES[name])
    assert {message.name: message.text for message in plain.messages} == {"a": "Größe", "b": "Zwei"}
    assert catalog(name, WAYS_TO_SAVE[way](SAMPLES[name])).messages == plain.messages


@pytest.mark.parametrize(("name", "line"), [("de.json", 2), ("de.yml", 2), ("de.xlf", 3), ("de.po", 4)])
def test_a_wrong_encoding_is_an_error_at_its_line(name, line):
    (remark,) = catalog(name, SAMPLES[name].encode("cp1252")).remarks
    assert (remark.rule, remark.level, remark.line) == ("encoding", "error", line)


def test_declared_encodings_count():
    unit = '<trans-unit id="a"><source>a</source><target>Да</target></trans-unit>'
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=KOI8-R\\n"\n\n'
    for name, raw in {
        "ru.xlf": xliff(unit, '<?xml version="1.0" encoding="windows-1251"?>').encode("cp1251"),
        "ru.xliff": xliff(unit, '<?xml version="1.0" encoding="UTF-16"?>').encode(),
        "ru.po": f'{header}msgid "a"\nmsgstr "Да"'.encode("koi8-r"),
        "tight.po": f'{header.replace("; ", ";")}msgid "a"\nmsgstr "Да"'.encode("koi8-r"),
        "ru.pot": f'{header.replace("KOI8-R", "CHARSET")}msgid "a"\nmsgstr "Да"'.encode(),
    }.items():
        assert (texts(name, raw), catalog(name, raw).remarks) == ({"a": "Да"}, ())


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.json", '{"a": {"b": "B", "c": [null, 1.50, true]}}',
         {"a.b": "B", "a.c.0": "", "a.c.1": "1.50", "a.c.2": "true"}),
        ("a.json", '// note\n{"a": "http://b/*c*/", /* "d": 1 */ "e": "\\",}",\n}', {"a": "http://b/*c*/", "e": '",}'}),
        ("a.jsonc", '{"a": "A",}', {"a": "A"}),
        ("a.json", '{"$schema": "s", "@metadata": {"authors": ["x"]}, "@you": "A"}', {"@you": "A"}),
        ("a.arb", '{"@@locale": "de", "a": "A", "@a": {"description": "d"}}', {"a": "A"}),
        ("_locales/de/messages.json", '{"a": {"message": "A", "description": "d"}}', {"a": "A"}),
        ("de.json", '{"a": {"message": "A", "description": "D"}}', {"a.message": "A", "a.description": "D"}),
        ("a.json", '{"a": {"defaultMessage": "A", "description": "d"}}', {"a": "A"}),
        ("a.json", '[{"id": "b", "translation": "B"}, {"id": "a", "translation": ""}]', {"b": "B", "a": ""}),
        ("a.json", " \n", {}),
        ("a.yml", "no: off\n1:30: 3.10\nnull: 'null'\na: ~\nb:",
         {"no": "off", "1:30": "3.10", "null": "null", "a": "", "b": ""}),
        ("a.yml", "---\na: &x {b: B, c: C}\nd:\n  c: D\n  <<: *x\n...\n",
         {"a.b": "B", "a.c": "C", "d.b": "B", "d.c": "D"}),
        ("a.yml", "a: >-\n  one\n  two\nb: !!python/name:os.system ''\nc: !!str null",
         {"a": "one two", "b": "", "c": "null"}),
        ("a.yml", "# nothing\n", {}),
        ("a.php", "<?php\nreturn array('a' => 'it\\'s' . \" \\$5\", 'b' => [/* c */ 'C', NULL]) ?>",
         {"a": "it's $5", "b.0": "C", "b.1": ""}),
        ("a.php", "<?php\n$lang['a'] = 'A';\n$lang['b']['c'] = <<<'X'\nC\nX;", {"a": "A", "b.c": "C"}),
        ("a.php", "<?php\n$m = ['a' => 'A'];\nreturn array_merge($m, [...['b' => 'B']]);", {"a": "A", "b": "B"}),
        ("a.php", "<?php return ['a' => system('touch ran')];", {"a": "system('touch ran')"}),
        ("a.properties", "! note\na\\ b:\\u00e4\\\n   c\nd e\nf", {"a b": "äc", "d": "e", "f": ""}),
        ("a.po", '#note\nmsgctxt "c"\nmsgid""\n"a"\nmsgstr "A\u2028B"\n#:\n', {"c|a": "A B"}),
        ("a.po", '#, fuzzy\n#~ msgid "old"\n#~ msgstr "Alt"\n\nmsgid "a"\nmsgstr "A"\n#~| msgid "b"', {"a": "A"}),
    ],
)  # fmt: skip
def test_what_a_file_holds(name, content, expected):
    assert texts(name, content) == expected
    assert not any(message.fuzzy for message in catalog(name, content).messages)


def test_xliff_1_reads_only_the_units_own_target():
    units = """<group><trans-unit id="1" resname="a"><source>A</source>
      <target><![CDATA[<b>]]><g id="g">B</g> <x id="NAME"/></target></trans-unit></group>
    <trans-unit id="2"><source>b</source><note>N</note><alt-trans><target>Other</target></alt-trans></trans-unit>"""
    assert texts("a.xlf", xliff(units)) == {"a": "<b>B {{NAME}}", "b": ""}


def test_xliff_2_needs_every_segment():
    document = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0"><x:file id="f">
    <x:unit id="a"><x:segment><x:source>A</x:source><x:target>Ä</x:target></x:segment></x:unit>
    <x:unit id="b"><x:segment><x:source>B</x:source><x:target>B</x:target></x:segment>
      <x:segment><x:source>C</x:source></x:segment></x:unit></x:file></x:xliff>"""
    assert texts("a.xlf", document) == {"a": "Ä", "b": ""}


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("a.json", '{\n"a": "A"\n"b": "B"}', 3, "delimiter"),
        ("a.json", '{\n"a": "A",\n}', 2, "no comma"),
        ("a.json", '{"a": "A"}\n{"b": "B"}', 2, "extra data"),
        ("a.json", '{"a": "A"}\n/* open', 2, "extra data"),
        ("a.json", '"text"', 1, "no keys"),
        pytest.param("a.json", "[" * 100_000, 1, "nested", id="deep-json"),
        ("a.yml", "a: A\n\tb: B", 2, "indented with a tab"),
        ("a.yml", "a:\n\xa0\xa0b: B", 2, "no-break space"),
        ("a.yml", "a:\xa0A\nb: B", 2, "no-break space"),
        ("a.json", "{\n“a”: “A”}", 2, "typographic"),
        ("a.json", "```json\n{}\n```", 1, "Markdown"),
        ("a.yml", "a: A\nb: 'open\nc: C\n", 2, "not valid YAML"),
        ("a.yml", "a: A\nb: {{name}}", 2, "Quote"),
        ("a.yml", "a: A\n---\nb: B", 3, "second"),
        ("a.yml", "a: &a\n  b: *a", 2, "anchor"),
        ("a.yml", "a: A\nb: \x1b", 2, "U\\+001B"),
        pytest.param("a.yml", "[" * 100_000, 1, "nest", id="deep-yaml"),
        pytest.param("a.yml", ALIAS_BOMB, 1, "more than", id="aliases"),
        ("a.php", "<?php\nreturn [\n'a' => 'A' 'b'];", 3, "not valid PHP"),
        ("a.php", "<?php\nreturn require 'en.php';", 2, "only running"),
        ("a.php", "<?php echo 1;", 1, "neither"),
        ("a.po", 'msgid "a"\nmsgstr "open', 2, "quoted string"),
        ("a.po", 'msgid "a"\nmsgid "b"\nmsgstr ""', 2, "not a valid"),
        ("a.properties", "a=A\nb=C:\\users", 2, "hexadecimal"),
        ("a.properties", "a=A\n<<<<<<< ours\nb=B\n=======\n>>>>>>> theirs\n", 2, "merge conflict"),
        ("a.properties", "a=A\n\0\0", 2, "NUL"),
        ("a.xlf", xliff("<trans-unit>&nbsp;</trans-unit>"), 3, "undefined entity"),
        ("a.xlf", '<!DOCTYPE x [\n<!ENTITY e SYSTEM "secret.txt">]><xliff>&e;</xliff>', 2, "not expanded"),
        ("a.xlf", '<!DOCTYPE x SYSTEM "x.dtd">\n<xliff>&e;</xliff>', 2, "not expanded"),
        ("a.xlf", '<?xml version="1.0" encoding="base64"?><xliff/>', 1, "unknown encoding"),
        ("a.po", 'msgid ""\nmsgstr "Content-Type: text/plain; charset=runes\\n"', 1, "unknown encoding"),
        ("a.xlf", "<resources/>", 1, "<resources>"),
    ],
)
def test_a_broken_file_names_its_cause_and_line(name, content, line, cause):
    with pytest.raises(Unreadable, match=cause) as caught:
        catalog(name, content)
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"a": {"b": "B"},\n"a": ""}'),
        ("a.yml", "a: {b: B}\na: ''"),
        ("a.php", "<?php return ['a' => 'A',\n'a' => ''];"),
        ("a.properties", "a=A\na="),
    ],
)
def test_the_last_of_two_equal_keys_counts_with_a_warning(name, content):
    assert texts(name, content) == {"a": ""}
    assert [(remark.rule, remark.line) for remark in catalog(name, content).remarks] == [("duplicate", 2)]


WORDS = st.text(st.sampled_from("aä /*\\\"':,{}[]#&-\n😀"), max_size=6)
TREES = st.dictionaries(
    WORDS, st.recursive(WORDS, lambda inner: st.dictionaries(WORDS, inner, max_size=3), max_leaves=4), max_size=3
)


def leaves(tree, key=()):
    if isinstance(tree, str):
        return {key: tree}
    return {path: text for name, inner in tree.items() for path, text in leaves(inner, (*key, name)).items()}


@given(TREES, st.booleans())
def test_json_and_yaml_give_back_what_their_libraries_wrote(tree, compact):
    written = {
        "a.json": json.dumps(tree, ensure_ascii=compact, indent=None if compact else 2),
        "a.yml": yaml.safe_dump(tree, allow_unicode=not compact, default_flow_style=compact),
    }
    for name, content in written.items():
        assert {message.key: message.text for message in catalog(name, content).messages} == leaves(tree)


@given(st.sampled_from(sorted(SAMPLES)), st.sampled_from(SUFFIXES), st.integers(0, 200), st.binary(max_size=4))
def test_damage_gives_lines_that_exist(sample, suffix, offset, noise):
    raw = SAMPLES[sample].encode()
    raw = raw[:offset] + noise + raw[offset + 2 :]
    try:
        lines = [message.line for message in catalog(f"a{suffix}", raw).messages]
    except Unreadable as error:
        lines = [error.line]
    assert all(1 <= line <= len(raw.splitlines()) + 2 for line in lines)
