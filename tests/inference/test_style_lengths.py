import pytest
import tensorflow as tf

from shaped_tf.inference.style_lengths import StyleLengths

STYLES = ("short", "wire", "long", "template")
LENGTHS = StyleLengths([39.0, 63.0, 90.0, 30.0], [True, True, True, False])


@pytest.mark.parametrize(
    ("asked", "limit", "writer"),
    [
        ("wire", 0, "wire"),
        ("wire", 55, "wire"),
        ("wire", 90, "wire"),
        ("wire", 40, "short"),
        ("wire", 30, "short"),
        ("long", 60, "wire"),
        ("short", 20, "short"),
        ("template", 10, "template"),
    ],
)
def test_a_tight_limit_goes_to_the_prose_style_that_is_nearest_to_it(asked, limit, writer):
    mixture = tf.one_hot([STYLES.index(asked)], len(STYLES))
    (found,) = LENGTHS.within(mixture, tf.constant([limit])).numpy()
    assert found.tolist() == [style == writer for style in STYLES]
