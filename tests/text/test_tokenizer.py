import hashlib
import itertools
import json
import unicodedata

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from river_shorttext import Ngrams, tokenize
from river_shorttext.text import tokenizer
from river_shorttext.text.characters import UNSPACED_PATTERN
from river_shorttext.text.emoji import EMOJI_PATTERN as EMOJI
from river_shorttext.text.normalising import normalize

AWKWARD = "aB 1'’_-\u200d\u200b\u00ad\u0301\u0323\ufe0f👨👩🏽🇫🇷ßİ…ﷺ退ｶﾞ가ㅋㅠ\u11a8กำ्क\0\n\ud83d"
COMPOSING = "\u09c7\u09be\u0cc6\u0cc2\u0cd5\u0e38\u0e48\u0316\u0345\u0f73\u1160\u05b0ᾳé각"
texts = st.text(st.sampled_from(AWKWARD + COMPOSING) | st.characters(), max_size=30)

MARK = r"[\p{Mark}\p{Emoji_Modifier}\U000e0020-\U000e007f]"
LETTER = rf"[[\p{{Letter}}\p{{Number}}_]--{UNSPACED_PATTERN}--{EMOJI}]"
TOKEN = regex.compile(
    rf"(?V1)(?:{LETTER}|{MARK})(?:'?{LETTER}|{MARK})*"
    rf"|{EMOJI}(?:{MARK}|\u200d{EMOJI})*"
    rf"|(?:\p{{Regional_Indicator}}{{2}}|[^\s\u200d]){MARK}*"
)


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


def scanned(batch):
    characters, tokens, offsets = tokenizer.scan(batch)
    spelt = ["".join(map(chr, characters[start:stop])) for start, stop, _ in tokens[: offsets[-1]]]
    return [spelt[start:stop] for start, stop in itertools.pairwise(offsets)]


@given(st.lists(texts, max_size=6))
def test_a_batch_is_cut_as_a_regular_expression_would(batch):
    expected = [TOKEN.findall(normalize(text)) for text in batch]
    assert scanned(batch) == expected


def test_the_table_knows_which_neighbours_compose_or_swap():
    batch = list(
        map("".join, itertools.product("aEㅋㅠ가\u11a8\u0301्\u200b" + COMPOSING, repeat=3))
    )
    expected = [TOKEN.findall(normalize(text)) for text in batch]
    assert scanned(batch) == expected


@pytest.mark.parametrize("text", ["…" * 9000, "ﷺ" * 9000], ids=["threefold", "eighteenfold"])
def test_texts_that_grow_when_normalised_fit(text):
    assert scanned(["a", text, "b"]) == [["a"], TOKEN.findall(normalize(text)), ["b"]]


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


def test_old_symbols_are_not_emoji_in_any_unicode():
    assert words("★\u200d★ ❤\u200d🔥") == ["★", "★", "❤\u200d🔥"]


def test_old_characters_are_cut_as_they_always_were():
    """If an upgrade of Python or `regex` fails this, pin the characters that it moved."""
    old = [c for c in map(chr, range(0x3400)) if unicodedata.ucd_3_2_0.category(c) != "Cn"]
    old += map(chr, range(0x1F300, 0x1F700))
    cut = scanned([f"a{c}{c}\u200d{c}" for c in old])
    assert hashlib.sha256(json.dumps(cut).encode()).hexdigest()[:16] == "1c948e103a848323"
