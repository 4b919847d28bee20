"""Stop words and stems: the preprocessing of the ComPhE paper."""

from collections.abc import Callable, Collection
from functools import lru_cache

from functorial.errors import FunctorialError, brief


def stop_list(stop_words: bool | Collection[str]) -> frozenset[str]:
    """With True, scikit-learn's English stop words, "not" among them, and punctuation marks."""
    if isinstance(stop_words, str):
        raise FunctorialError(f"stop_words is True, False or a list, not {brief(stop_words)}")
    if not isinstance(stop_words, bool):
        return frozenset(word.lower() for word in stop_words)
    if not stop_words:
        return frozenset()
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS | {*".,;:!?'\"()-`", "--", "...", "``", "''"}


@lru_cache(maxsize=1 << 17)
def stem_of(word: str) -> str:
    """A word's Porter stem."""
    return _stemmer()(word)


@lru_cache(maxsize=1)
def _stemmer() -> Callable[[str], str]:
    from nltk.stem import PorterStemmer

    return PorterStemmer().stem
