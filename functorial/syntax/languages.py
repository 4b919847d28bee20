"""The language of a parse, so that one language's word vectors never serve another."""

import re
from collections.abc import Iterable

from functorial.errors import FunctorialError, brief

ENGLISH, UNDETERMINED, SEVERAL = "en", "und", "mul"
"""Codes of ISO 639."""

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*", re.IGNORECASE)


def language_code(language: object) -> str:
    """The language that a tag names, without its script or region.

    >>> language_code("en-GB"), language_code("zh_Hans")
    ('en', 'zh')
    """
    match = _TAG.fullmatch(language) if isinstance(language, str) else None
    if not match:
        raise FunctorialError(f"the language is {brief(language)}; give a code such as 'fr'")
    code = match[1].lower()
    return ENGLISH if code == "eng" else code


def common_language(languages: Iterable[str | None]) -> str | None:
    """The language of a whole, from those of its parts that say one.

    >>> common_language(["fr", None]), common_language(["fr", "en"]), common_language([None])
    ('fr', 'mul', None)
    """
    known = set(languages) - {None}
    if len(known) > 1:
        return SEVERAL
    return known.pop() if known else None
