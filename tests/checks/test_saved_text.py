"""Short and damaged files keep their text in every encoding that checks read."""

import codecs

import pytest

from ralph_ci.checks.translations.formats import read_catalog
from ralph_ci.core.text import decode_saved


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["aa", " a", "{}", "éé", "a:€a", "a:€“"], ids=ascii)
def test_a_short_file(text, encoding):
    assert decode_saved(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("raw", "end"),
    [
        pytest.param("Größe".encode("cp1252") + b"\x81", "\uf781", id="windows-1252"),
        pytest.param(codecs.BOM_UTF8 + "Größe".encode() + b"\xe9", "é", id="marked-utf-8"),
        pytest.param("Größe".encode("utf-16") + b"a", "\ufffda", id="marked-utf-16"),
        pytest.param("Größe".encode("utf-16-be") + b"a", "\ufffda", id="unmarked-utf-16"),
    ],
)
def test_a_damaged_byte_spoils_nothing_before_it(raw, end):
    assert decode_saved(raw) == f"Größe{end}"


def test_xliff_in_a_multi_byte_encoding():
    unit = '<trans-unit id="a"><source>a</source><target>設定</target></trans-unit>'
    document = f'<?xml version="1.0" encoding="Shift_JIS"?><xliff><file><body>{unit}</body></file></xliff>'
    catalog = read_catalog(document.encode("shift_jis"), "ja.xlf")
    assert [message.text for message in catalog.messages] == ["設定"]
    assert catalog.remarks == ()
