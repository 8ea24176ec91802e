"""A string's key can be built a piece at a time, and found again in a set."""

import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from shaped_tf.text import keys
from shaped_tf.text.keys import Keys, KeySet

strings = st.lists(st.binary(max_size=12), min_size=1, max_size=6)


@given(strings, st.binary(max_size=12))
def test_a_key_grows_as_its_string_does(firsts, second):
    grown = keys.of(firsts) * keys.scale([second]) + keys.of([second])
    assert grown.numpy().tolist() == keys.of([first + second for first in firsts]).numpy().tolist()


@given(strings, strings)
def test_a_set_has_just_the_beginnings_of_its_strings_in_their_row(listed, asked):
    found = KeySet.of(Keys.of(tf.constant(listed)).beginnings + keys.offset(3) + 2)
    asked += [string[:-1] for string in listed]
    expected = [2 if s and any(x.startswith(s) for x in listed) else keys.ABSENT for s in asked]
    assert found.find(keys.of(asked) + keys.offset(3)).numpy().tolist() == expected
    assert set(found.find(keys.of(asked) + keys.offset(2)).numpy()) == {keys.ABSENT}
