import pytest

from ralph_ci.core.text import decode_saved

TEXTS = ["a: é\n ", "Grüße\n", "rules: []\n# Prüfung\n", '{"a": "Größe € “x”"}', "/login\n/café\n"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", TEXTS, ids=ascii)
def test_a_saved_file_gives_its_text_back(text, encoding):
    assert decode_saved(text.encode(encoding)) == text


def test_marked_utf_16_needs_no_ascii():
    assert decode_saved("设置".encode("utf-16")) == "设置"


def test_bytes_that_are_no_text_keep_their_nul():
    assert "\0" in decode_saved(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81")
