import pytest

from ralph_ci.core.text import and_more, decode_saved

TEXTS = ["a: é\n ", "Grüße\n", "rules: []\n# Prüfung\n", '{"a": "Größe € “x”"}', "/login\n/café\n", "a: „Gruß“"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", TEXTS, ids=ascii)
def test_a_saved_file_gives_its_text_back(text, encoding):
    assert decode_saved(text.encode(encoding)) == text


def test_marked_utf_16_needs_no_ascii():
    assert decode_saved("设置".encode("utf-16")) == "设置"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_files_that_differ_in_a_byte_stay_different(encoding):
    files = ["größe = '".encode(encoding) + bytes([code]) + b"'" for code in range(256)]
    assert len(set(map(decode_saved, files))) == 256


def test_so_do_files_with_half_a_character_of_utf_16():
    assert len({decode_saved(f"a{half}b".encode("utf-16", "surrogatepass")) for half in "\ud800\ud801"}) == 2


def test_a_cut_list_ends_with_what_was_left_out():
    assert and_more(0) == and_more(-1) == []
    assert and_more(1_200) == ["and 1,200 more"]
    assert and_more(1, "run.json", noun="finding") == ["and 1 more finding, in run.json"]


def test_bytes_that_are_no_text_keep_their_nul():
    assert "\0" in decode_saved(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81")
