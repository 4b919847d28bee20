import unicodedata
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from functorial.english.sentences import MAX_SENTENCE, sentences
from functorial.english.tokens import tokenise


def cut(text):
    return " | ".join(" ".join(text[i:j] for i, j in tokens) for tokens in sentences(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't, won’t and cannot.", "I ca n't , wo n’t and can not ."),
        ("O'Brien's well-made e-mail", "O'Brien 's well - made e-mail"),
        ("I didn 't, can ' t: 'tis an 'ton'", "I did n 't , ca n ' t : ' tis an ' ton '"),
        ("Lee et al., M.Sc., etc.<br>", "Lee et al. , M.Sc. , etc. <br>"),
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


@pytest.mark.parametrize(
    "marked",
    [
        "See Fig. 2.",
        "See Fig. 2. | It shows why.",
        "Lee et al. showed it.",
        "It is in vol. 3 of the set.",
        "Smith & Co. makes soap. | It sells.",
        "She has an M.Sc. in physics.",
        "See Eq. 4, cf. Smith (2001), pp. 3-4.",
        '"Run!", she said.',
        "He said «Stop.» | Then he left.",
        "« Run! » she said.",
        "It was good.<br />|I liked it.",
        "<p>Good<br /><br />|Bad</p>",
        "It is known.[3] | Others differ.",
        "It is known. [3, 4] | Others differ.",
        "We bought apples, pears, etc. | Then we left.",
        "Apples, pears, etc. are fruit.",
        "He left the U.S. | Then he came back.",
        "The U.S. Army won.",
        "I ate a fig. | It was good.",
        "So do I. | Mary left.",
        "Great film. | would watch again",
        '" run ! " , she said . | p . t . anderson did . | so do i .',
        ". . . too gory to be a comedy .",
        "Mary went to the hall. | John got the milk there. | Where is Mary?",
        "mice are afraid of wolves. | gertrude is a mouse. | what is gertrude afraid of?",
    ],
)
def test_sentence_ends(marked):
    text = marked.replace("| ", "").replace("|", "")
    found = [text[tokens[0][0] : tokens[-1][1]] for tokens in sentences(text)]
    assert found == [sentence.strip() for sentence in marked.split("|")]


@pytest.mark.parametrize("text", ["I do n't think it 's John 's .", "( yes ) , well - made !"])
def test_tokenised_text_is_left_as_it_is(text):
    assert cut(text) == text


@given(st.text() | st.text("an't .!?:)(_-\"\n😀", max_size=40))
def test_sentences_cover_every_visible_character_in_order(text):
    offsets = [offset for tokens in sentences(text) for offset in tokens]
    assert set(chain(*offsets)) <= set(chain(*tokenise(text)))
    assert all(sentences(text))
    edges = [0, *(edge for offset in offsets for edge in offset), len(text)]
    assert edges == sorted(edges)
    skipped = "".join(text[i:j] for i, j in zip(edges[::2], edges[1::2], strict=True))
    assert all(c.isspace() or unicodedata.category(c) in ("Cc", "Cf", "Cn") for c in skipped)


def test_a_run_on_sentence_is_cut_at_a_pause_if_it_has_one():
    lengths = [len(tokens) for tokens in sentences("word " * 70 + ", " + "word " * 250)]
    assert lengths == [71, MAX_SENTENCE, MAX_SENTENCE, 50]
