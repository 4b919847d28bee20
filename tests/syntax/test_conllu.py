import gzip

import pytest
from trees import tree

from functorial import FunctorialError
from functorial.syntax import read_conllu, stream_conllu

TREEBANK = """\
# text = Il parle du chat.
# label = a = b
1|Il|il|PRON|_|_|2|nsubj|_|_
2|parle|parler|VERB|_|VerbForm=Fin|0|root|_|_
2.1|parle|_|_|_|_|_|_|2:conj|_
3-4|du|_|_|_|_|_|_|_|_
3|de|de|ADP|_|_|5|case|_|_
4|le|le|DET|_|_|5|det|_|_
5|chat|chat|NOUN|_|_|2|obl:arg|_|SpaceAfter=No
6|.|.|PUNCT|_|_|2|punct|_|_

1|10 000|_|_|_|_|2|nummod|_|_
2|#chats|_|_|_|_|0|root|_|SpaceAfter=No
3|!|_|_|_|_|2|punct|_|_
""".replace("|", "\t")


def test_words_tokens_and_labels():
    first, second = stream_conllu(TREEBANK.splitlines())
    assert first.parse == tree(
        "Il/PRON/2/nsubj parle/VERB/0/root de/ADP/5/case le/DET/5/det chat/NOUN/2/obl "
        "./PUNCT/2/punct"
    )
    pieces = [first.text[start:stop] for start, stop in first.parse.offsets]
    assert pieces == ["Il", "parle", "du", "du", "chat", "."]
    assert (first.label, first.line, second.label, second.line) == ("a = b", 1, None, 12)
    assert (second.text, second.parse.words) == ("10 000 #chats!", ("10 000", "#chats", "!"))


def test_a_file_as_people_save_it(tmp_path):
    messy = "\ufeff" + TREEBANK.replace("\n\n", "\n \n\n").rstrip().replace("\n", "\r\n")
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(messy.encode()))
    found = [entry[:3] for entry in read_conllu(tmp_path / "a.conllu.gz")]
    assert found == [entry[:3] for entry in stream_conllu(TREEBANK.splitlines())]


@pytest.mark.parametrize(
    ("name", "comment", "given", "language"),
    [
        ("a.conllu", "", None, "und"),
        ("my_data.conllu", "", None, "und"),
        ("fr_sequoia-ud-dev.conllu", "", None, "fr"),
        ("fr_sequoia-ud-dev.conllu", "# language = br\n\n", None, "br"),
        ("fr_sequoia-ud-dev.conllu", "# language = br\n", "oc", "oc"),
    ],
)
def test_the_language(tmp_path, name, comment, given, language):
    (tmp_path / name).write_text(comment + TREEBANK)
    assert {entry.parse.language for entry in read_conllu(tmp_path / name, given)} == {language}


def test_features_tell_a_relative_pronoun():
    lines = [
        "1|Buch|_|NOUN|_|_|0|root|_|_",
        "2|das|_|PRON|_|PronType=Dem,Rel|4|obj|_|_",
        "3|ich|_|PRON|_|PronType=Prs|4|nsubj|_|_",
        "4|lese|_|VERB|_|_|1|acl|_|_",
    ]
    (entry,) = stream_conllu([line.replace("|", "\t") for line in lines], "de")
    assert entry.parse.types == ("n", "n.r n n.l.l s.l", "n", "n.r s n.l")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2|obl:arg", "4|obl:arg", "line 9: word 5, 'chat', is in a cycle"),
        ("2|punct|_|_\n\n", "7|punct|_|_\n\n", "line 10: word 6, '.', has the head 7"),
        ("2|nummod", "0|nummod", "line 13: word 2, '#chats', is a second root"),
        ("2|nsubj", "_|nsubj", "line 3: the head is '_'"),
        ("2|nsubj", "-1|nsubj", "line 3: the head is '-1'"),
        ("4|le", "5|le", "line 8: expected word 4, not '5'"),
        ("\n\n", "\n", "line 11: expected word 7, not '1'; a blank line"),
        ("3-4", "3-9", "line 6: the token runs to word 9"),
        ("3-4", "4-3", "line 6: expected word 3"),
        ("1|Il|", "1 Il ", "line 3: expected 10 columns"),
        ("# text", "# label", "line 2: the sentence has a second label"),
        ("# label", "# language", "line 2: the language is"),
    ],
)
def test_a_mistake_is_refused_by_line(tmp_path, old, new, message):
    old, new = old.replace("|", "\t"), new.replace("|", "\t")
    (tmp_path / "a.conllu").write_text(TREEBANK.replace(old, new, 1))
    with pytest.raises(FunctorialError, match=f"a.conllu, {message}"):
        read_conllu(tmp_path / "a.conllu")


@pytest.mark.parametrize("name", ["absent.conllu", "latin.conllu", "cut.conllu.gz"])
def test_an_unreadable_file_is_named(tmp_path, name):
    (tmp_path / "latin.conllu").write_bytes("# text = é".encode("latin-1"))
    (tmp_path / "cut.conllu.gz").write_bytes(gzip.compress(TREEBANK.encode())[:60])
    with pytest.raises(FunctorialError, match=f"cannot read .*{name}"):
        read_conllu(tmp_path / name)
