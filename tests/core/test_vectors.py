import gzip
import struct

import numpy as np
import pytest

from functorial import CircuitFunctor, FunctorialError, Grammar, PhraseFunctor, TensorFunctor, learn
from functorial.core.vectors import Vectors
from functorial.syntax import Analysis

GLOVE = "cat 1 2\nNew York 3 4.5\n\xa0 5 6\n7 -1 1e-1\n"
ENTRIES = [("cat", 1, 2), ("", 9, 9), ("\xa0", 5, 6), ("7", -1, 0.1), ("é" * 40_000, 3, 4.5)]


def word2vec(end):
    rows = [word.encode() + b" " + struct.pack("<2f", *vector) + end for word, *vector in ENTRIES]
    return b"".join([b"6 2\n", *rows, b"cat\xc3 " + struct.pack("<2f", 8, 8)])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("glove.txt", GLOVE.encode()),
        ("fasttext.vec", ("4 2\n" + GLOVE.replace("\n", " \n")).encode()),
        ("windows.txt", ("\ufeff" + GLOVE.replace("\n", "\r\n\r\n")).encode()),
        ("tabs.tsv", GLOVE.replace("cat 1 2", "cat\t1\t2").encode()),
        ("packed.txt.gz", gzip.compress(GLOVE.encode(), mtime=0)),
        ("blank.txt", f" 9.0 9\n{GLOVE}  8 8\n".encode()),
        ("cut.vec", b"5 2\ncat\xe2\x82 9 9\n" + GLOVE.encode()),
        ("text.bin", f"4 2\n{GLOVE}".encode()),
    ],
)
def test_files(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    found = Vectors.load(tmp_path / name)(["CAT", "new york", "\xa0", "7", "dog"])
    np.testing.assert_allclose(found, [[1, 2], [3, 4.5], [5, 6], [-1, 0.1], [0, 0]])


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize(("name", "pack"), [("v.bin", bytes), ("v.bin.gz", gzip.compress)])
def test_word2vec_s_binary_files(tmp_path, name, pack, end):
    (tmp_path / name).write_bytes(pack(word2vec(end)))
    vectors, kept = Vectors.load(tmp_path / name), [entry for entry in ENTRIES if entry[0]]
    assert vectors.words == [word for word, _, _ in kept]
    np.testing.assert_allclose(vectors(vectors.words), [entry[1:] for entry in kept])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\nb 0.5 2 3\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\nb 1 x\n", "line 2"),
        (b"a 1 nan\n", "'a' is not finite"),
        (b"2 3\n\xff\x00\x80binary", "line 2"),
        (b"a 1 2\n7 1\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\nna\xefve 1 2\n", "line 2: the word is not in UTF-8"),
        pytest.param(word2vec(b"\n")[:-1], "word 6: the file ends", id="cut short"),
        (struct.pack("<2i", 793712314, 12), "fastText model; give its .vec"),
        (b"", "no word vectors"),
        (None, "cannot read"),
    ],
)
def test_bad_files(tmp_path, data, message):
    if data is not None:
        (tmp_path / "v.txt").write_bytes(data)
    with pytest.raises(FunctorialError, match=message):
        Vectors.load(tmp_path / "v.txt")


def test_a_hugging_face_folder(encoder_folder):
    from transformers import AutoModel

    table = AutoModel.from_pretrained(encoder_folder).get_input_embeddings().weight.detach()
    np.testing.assert_allclose(Vectors.load(encoder_folder)(["Films"])[0], table[[5, 6]].mean(0))


@pytest.mark.parametrize("make", [TensorFunctor, CircuitFunctor])
def test_unseen_words_have_a_meaning_that_a_saved_model_carries(make, tmp_path):
    path = tmp_path / "v.txt"
    path.write_text("fine 1 0.1\ngreat 0.9 0\ndull -1 0.1\nawful -1 -0.2\n")
    clf = learn.Classifier(make({"s": 2}, vectors=path), grammar="bag-of-words", random_state=0)
    clf.fit(["a fine film", "a dull film"], ["good", "bad"]).save(tmp_path / "model")
    path.unlink()
    assert learn.load(tmp_path / "model").predict(["a great film", "a awful film"]).tolist() == [
        "good",
        "bad",
    ]


def test_the_bundled_vectors_put_like_words_together():
    good, great, table = Vectors.load("english")(["good", "great", "table"])
    assert good @ great > 2 * abs(good @ table)


@pytest.mark.parametrize(
    "make",
    [
        lambda vectors: TensorFunctor({"s": 2}, vectors=vectors),
        lambda vectors: CircuitFunctor({"s": 1}, vectors=vectors),
        lambda vectors: PhraseFunctor(vectors=vectors),
    ],
)
def test_english_vectors_serve_no_other_language(make):
    unsaid = Grammar.load("bag-of-words").parse("le chat dort")
    english, french, unknown = (unsaid.analysed(Analysis(language=c)) for c in ("en", "fr", "und"))
    functor = make("english")
    assert len(functor([unsaid, english])) == len(make({"chat": [1, 2]})([french, unknown])) == 2
    with pytest.raises(FunctorialError, match=r"language 'fr'.*vectors=None"):
        functor([english, french])
    with pytest.raises(FunctorialError, match="language='en' to its grammar"):
        functor(unknown)
