import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.records.keys import MAX_KEY_CHARS, is_list, normalise, reuse


@pytest.mark.parametrize(
    "spelling", ["fav editor", "Favourite-Editor", "favoriteEditor", "my favorite text editor", " ＦＡＶＥ  editor "]
)
def test_spellings_of_one_key_agree(spelling):
    assert normalise(spelling) == "favourite_editor"


@pytest.mark.parametrize(
    ("one", "other"), [("c++ version", "c# version"), ("favourite food", "least favourite food"), ("नाम", "नीम")]
)
def test_different_keys_stay_apart(one, other):
    assert normalise(one) != normalise(other)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(max_size=80))
def test_a_normalised_key_is_short_and_stays_as_it_is(text):
    key = normalise(text)
    assert len(key) <= MAX_KEY_CHARS
    assert normalise(key) == key


def test_a_key_in_use_is_preferred_to_its_synonym():
    assert reuse("city", ["job", "location"]) == "location"
    assert reuse("hometown", ["job", "location"]) == "hometown"


def test_lists_and_vague_keys_hold_several_values():
    assert [is_list(key) for key in ("pet", "spoken languages", "preference", "city")] == [True, True, True, False]
