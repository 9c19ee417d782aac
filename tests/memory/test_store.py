"""Damage, expiry and a request's isolation, which are the same for every kind of entry."""

import pytest

from ralph_ci.core import masking
from ralph_ci.core.findings import Finding
from ralph_ci.memory.store import ENTRIES, Kind, Store
from ralph_ci.worktree.state_dir import StateDir

WORDS = Kind("words", str, days=1)


@pytest.fixture
def state(tmp_path):
    return StateDir(tmp_path)


def stored_keys(state):
    return Store(state).read(ENTRIES, lambda rows: {key.decode() for (key,) in rows.execute("SELECT key FROM entries")})


def test_records_come_back_by_kind_owner_and_key(state):
    findings = Kind("findings", tuple[Finding, ...], days=1)
    found = (Finding("unclear", "caf\udce9.txt", 3),)
    Store(state).put(findings, {"a": found}, owner="caf\udce9")
    Store(state).put(WORDS, {str(number): "word" for number in range(1_200)})

    store = Store(state)
    assert store.get(findings, ["a", "b"], owner="caf\udce9") == {"a": found}
    assert store.get(findings) == {}
    assert len(store.get(WORDS, [str(number) for number in range(100, 1_300)])) == 1_100


def test_a_request_reads_a_branchs_entries_but_replaces_none(state):
    branch, request = Store(state), Store(state, by_request=True)
    branch.put(WORDS, {"a": "the branch's", "b": "the branch's"})
    request.put(WORDS, {"b": "the request's", "c": "the request's"})
    assert request.get(WORDS) == {"a": "the branch's", "b": "the request's", "c": "the request's"}
    assert branch.get(WORDS) == branch.get(WORDS, ["a", "b", "c"]) == {"a": "the branch's", "b": "the branch's"}


def test_an_old_entry_is_a_miss_and_goes_with_a_write_of_any_kind(state):
    store = Store(state)
    store.put(WORDS, {"young": "word"})
    store.put(WORDS._replace(days=-1), {"old": "word"})
    assert (store.get(WORDS), stored_keys(state)) == ({"young": "word"}, {"young", "old"})
    Store(state).put(Kind("other", str, days=1), {"other": "word"})
    assert stored_keys(state) == {"young", "other"}


def test_past_its_bound_a_kind_loses_its_oldest_and_no_other_kinds(state):
    Store(state).put(WORDS, {"other": "word"})
    few = Kind("few", str, days=1, most=2)
    for key in "abac":
        Store(state).put(few, {key: "word"})
    assert stored_keys(state) == {"other", "a", "c"}


@pytest.mark.parametrize(
    ("damage", "left"),
    [
        pytest.param(lambda raw: raw[:100], {}, id="cut"),
        pytest.param(lambda raw: b"no database" * 100, {}, id="replaced"),
        pytest.param(lambda raw: raw.replace(b"first", b"FIRST"), {"two": "second"}, id="an altered value"),
        pytest.param(lambda raw: raw.replace(b'"first"', b"\xff" * 7), {"two": "second"}, id="no text"),
    ],
)
def test_damage_is_a_miss_and_the_next_write_is_kept(state, damage, left):
    store = Store(state)
    store.put(WORDS, {"one": "first", "two": "second"})
    file = store.path(ENTRIES)
    file.write_bytes(damage(file.read_bytes()))
    assert store.get(WORDS) == left
    assert store.put(WORDS, {"three": "third"})
    assert store.get(WORDS) == {**left, "three": "third"}


def test_an_entry_of_another_type_hides_no_other(state):
    store = Store(state)
    store.put(WORDS._replace(shape=int), {"a": 1})
    store.put(WORDS, {"b": "word"})
    assert store.get(WORDS) == {"b": "word"}


def test_a_folder_that_cant_be_made_only_keeps_nothing(state):
    (state.path / "cache").touch()
    store = Store(state)
    assert (store.put(WORDS, {"a": "word"}), store.get(WORDS)) == (False, {})


def test_no_secret_is_stored(state, monkeypatch):
    monkeypatch.setattr(masking, "_known", ['s3cret"value'])
    findings = Kind("findings", Finding, days=1)
    store = Store(state)
    store.put(findings, {"a": Finding('It holds s3cret"value.')})
    assert store.get(findings) == {"a": Finding("It holds ***.")}
    assert b"s3cret" not in store.path(ENTRIES).read_bytes()
