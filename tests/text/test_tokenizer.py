import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from river_shorttext import Ngrams, tokenize
from river_shorttext.text.characters import normalize

AWKWARD = "aB 1'’_-\u200d\u200b\u00ad\u0301\u0323\ufe0f👨👩🏽🇫🇷ßİ…ﷺ退ｶﾞ가ㅋㅠ\u11a8กำ्क\0\n\ud83d"
texts = st.text(st.sampled_from(AWKWARD) | st.characters(), max_size=30)


def words(text):
    return [token.text for token in tokenize(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("😡😡", ["😡", "😡"]),
        ("ok👍🏽 👨‍👩‍👧‍👦❤️‍🔥", ["ok", "👍🏽", "👨‍👩‍👧‍👦", "❤‍🔥"]),
        ("🇫🇷🇩🇪", ["🇫🇷", "🇩🇪"]),
        ("我要退款", ["我", "要", "退", "款"]),
        ("iPhone坏了", ["iphone", "坏", "了"]),
        ("คืนที่", ["คื", "น", "ที่"]),
        ("मुझे रिफंड चाहिए", ["मुझे", "रिफंड", "चाहिए"]),
        ("أريد استرداد", ["أريد", "استرداد"]),
        ("má mà mã año ano", ["má", "mà", "mã", "año", "ano"]),
        ("バハパ", ["バ", "ハ", "パ"]),
        ("can can't 'can'", ["can", "can't", "'", "can", "'"]),
        ("C++ C#", ["c", "+", "+", "c", "#"]),
        ("order:5551234|a\nb", ["order", ":", "5551234", "|", "a", "b"]),
        ("ab \ud83d\0c", ["ab", "c"]),
        (" \t\u3000", []),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("variant", "plain"),
    [
        ("ＲＥＦＵＮＤ", "refund"),
        ("cafe\u0301", "café"),
        (unicodedata.normalize("NFD", "환불"), "환불"),
        ("Straße", "STRASSE"),
        ("re\u200bfu\u00adn\u200dd", " refund\n"),
        ("can’t", "can't"),
        ("ｶﾞ", "ガ"),
        ("İZMİR", "izmir"),
        ("ΟΔΟΣ", "οδος"),
    ],
)
def test_variants_give_the_same_features(variant, plain):
    assert Ngrams().transform_one(variant) == Ngrams().transform_one(plain) != {}


@given(texts)
def test_the_compiled_fold_agrees_with_normalize(text):
    normalize(text)  # fills the table, so that the compiled fold is what runs next
    assert list(Ngrams(words=1).transform_one(text)) == list(dict.fromkeys(words(text)))


@given(texts)
def test_normal_forms_make_no_difference(text):
    assert normalize(normalize(text)) == normalize(text)
    assert words(unicodedata.normalize("NFD", text)) == words(text)


@given(texts)
def test_spans_lead_back_to_the_original(text):
    tokens = tokenize(text)
    for token in tokens:
        assert token.text in normalize(text[token.start : token.end])
    assert [token.start for token in tokens] == sorted(token.start for token in tokens)
