import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from river_shorttext.features.identity import ids_of


def reference_id(key):
    wrap, feature_id = 2**64, 0
    for word in key.split(" "):
        part = 0x243F6A8885A308D3
        for character in word:
            part = (part ^ ord(character)) * 0x9E3779B97F4A7C15 % wrap
        mixed = (feature_id * 0x9E3779B97F4A7C15 + part) % wrap
        mixed = (mixed ^ mixed >> 32) * 0xD1342543DE82EF95 % wrap
        feature_id = (mixed ^ mixed >> 29) | 1
    return feature_id


@given(st.lists(st.text(st.characters(min_codepoint=1))))
def test_ids_follow_the_stated_function(keys):
    assert ids_of(keys).tolist() == [reference_id(key) for key in keys]


def test_different_keys_get_different_ids():
    keys = ["", " ", "a", "a ", " a", "a b", "b a", "a\0b", "a\0", "1", 1, 1.5, -1, (1,), (1, 2)]
    keys += [("1",), None, b"a", frozenset([1]), float("inf"), 2**70, *map(str, range(2, 200_000))]
    assert len(set(ids_of(keys).tolist())) == len(keys)


def test_keys_that_python_finds_equal_share_an_id():
    assert len(set(ids_of([1, 1.0, True, np.int64(1), np.float32(1), np.True_]).tolist())) == 1
    assert ids_of([np.str_("a"), 0])[0] == ids_of(["a"])[0] == ids_of(["a", "\0"])[0]


def test_a_key_known_only_by_its_address_is_refused():
    with pytest.raises(TypeError, match="another process"):
        ids_of([object()])
