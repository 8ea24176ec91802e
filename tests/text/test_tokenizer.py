import hypothesis
import pytest
import tensorflow as tf
from hypothesis import strategies

from shaped_tf.text import segments, tokens, vocabulary
from shaped_tf.text.tokenizer import Tokenizer

WORDS = "the claims mc gowan i phone 's ( ) straße οδος школа 北京 ǆ 12"


@pytest.fixture(scope="module")
def learned():
    return vocabulary.learn(dict.fromkeys(WORDS.split(), 9), 1000)


@pytest.fixture(scope="module")
def tokenizer(learned):
    return Tokenizer(learned)


@pytest.fixture(scope="module")
def round_trip(tokenizer):
    spec = [tf.TensorSpec([None], tf.string)]
    run = tf.function(lambda texts: tokenizer.detokenize(tokenizer.tokenize(texts)), spec)
    return lambda texts: [text.decode() for text in run(tf.constant(texts, tf.string)).numpy()]


def test_awkward_text_round_trips(round_trip):
    texts = [
        *("", " ", "  two  spaces ", "tab\tline\n\0end", "a\u2581b \u2581"),
        *(
            "McGowan's iPhone (CLAIMS)",
            "STRASSE Straße ẞ İstanbul",
            "ΟΔΟΣ Οδος ǅ Ǆ",
            "Школа 北京 😀",
        ),
    ]
    assert round_trip(texts) == texts


@hypothesis.given(
    strategies.lists(
        strategies.text() | strategies.text(WORDS + WORDS.upper()), min_size=1, max_size=4
    )
)
def test_any_text_round_trips(round_trip, texts):
    assert round_trip(texts) == texts


def test_a_word_has_the_same_pieces_in_any_case_or_place(tokenizer):
    plain, title, upper, bracketed = tokenizer.tokenize(["claims", "Claims", "CLAIMS", "(claims"])
    (piece,) = plain.numpy() // tokens.FORMS
    found = [divmod(int(ids[-1]), tokens.FORMS) for ids in (title, upper, bracketed)]
    assert found == [(piece, tokens.CAPITAL), (piece, tokens.UPPER), (piece, tokens.GLUED)]


def test_special_names_are_ordinary_text(tokenizer, round_trip):
    texts = ["<unk> </s> <s> <pad> <0x41>"]
    assert tf.reduce_min(tokenizer.tokenize(texts)) // tokens.FORMS > tokens.END
    assert round_trip(texts) == texts


def test_output_is_valid_utf8_whatever_the_tokens(learned, tokenizer):
    ids = learned.byte_pieces[[0x41, 0xE2, 0x96, 0x42, 0xFF]] * tokens.FORMS
    assert tokenizer.detokenize(tf.constant(ids[None])).numpy()[0] == b"AB"


def test_cleaning():
    dirty = b" cafe\xcc\x81\xff \n\xc2\xa0x\x00y\xe2\x80\xa8"
    assert segments.clean(tf.constant([dirty])).numpy()[0].decode() == "café x y"


def test_vocabulary_shrinks_to_the_corpus_and_copes_with_many_characters(learned):
    assert 261 < learned.size < 1000
    assert vocabulary.learn(dict.fromkeys(WORDS.split(), 9), 1000).proto == learned.proto
    many = vocabulary.learn({chr(0x4E00 + i) * 2: 1 + i % 5 for i in range(3000)}, 400)
    assert many.size <= 400


def test_a_run_of_marks_is_cut_before_it_is_composed():
    (cleaned,) = segments.clean(["x" + "\u0316\u0317" * 30_000 + " y"]).numpy()
    assert cleaned.decode() == "x" + "\u0316\u0317" * 15 + " y"
