import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from functorial.english.tokens import MAX_SENTENCE, sentences, tokenise


def cut(text):
    return " | ".join(" ".join(text[i:j] for i, j in tokens) for tokens in sentences(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't, won’t and cannot.", "I ca n't , wo n’t and can not ."),
        ("O'Brien's well-made e-mail", "O'Brien 's well - made e-mail"),
        ("im sure it DOESNT", "i m sure it DOES NT"),
        ("Dr. J. Smith left the U.S. at 10:30.", "Dr. J. Smith left the U.S. at 10:30 ."),
        ("$1,000.50 (3.5/5)", "$ 1,000.50 ( 3.5/5 )"),
        ("@a_b see http://example.org/x?y=1. #wow", "@a_b see http://example.org/x?y=1 . | #wow"),
        ("ada@example.org, example.com", "ada@example.org , example.com"),
        ("great:) bad :-( <3 f**k", "great :) bad :-( <3 f**k"),
        ("yes😀😀 👨‍👩‍👧 🇫🇷", "yes 😀 😀 👨‍👩‍👧 🇫🇷"),
        ("the ___'s a___b", "the ___ 's a ___ b"),
        ("`` no '' -LRB- yes -RRB-", "`` no '' -LRB- yes -RRB-"),
        ("Good. Loved it!!! :) Again... maybe", "Good . | Loved it !!! :) | Again ... maybe"),
        ('He said "Go." Then "Why?" she asked.', 'He said " Go . " | Then " Why ? " she asked .'),
        ("mr . deeds is bad . . . but fun . see it", "mr . deeds is bad . . . but fun . | see it"),
        ("A title\n\nA line\nand more", "A title | A line and more"),
        (" \n\t\u200b\0", ""),
    ],
)
def test_tokens_and_sentences(text, expected):
    assert cut(text) == expected


@pytest.mark.parametrize("text", ["I do n't think it 's John 's .", "( yes ) , well - made !"])
def test_tokenised_text_is_left_as_it_is(text):
    assert cut(text) == text


@given(st.text() | st.text("an't .!?:)(_-\"\n😀", max_size=40))
def test_sentences_cover_every_visible_character_in_order(text):
    offsets = [offset for tokens in sentences(text) for offset in tokens]
    assert offsets == tokenise(text)
    assert all(sentences(text))
    edges = [0, *(edge for offset in offsets for edge in offset), len(text)]
    assert edges == sorted(edges)
    skipped = "".join(text[i:j] for i, j in zip(edges[::2], edges[1::2], strict=True))
    assert all(c.isspace() or unicodedata.category(c) in ("Cc", "Cf", "Cn") for c in skipped)


def test_a_run_on_sentence_is_cut_at_a_pause_if_it_has_one():
    lengths = [len(tokens) for tokens in sentences("word " * 70 + ", " + "word " * 250)]
    assert lengths == [71, MAX_SENTENCE, MAX_SENTENCE, 50]
