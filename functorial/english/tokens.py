"""Cutting text into tokens and sentences, as the English Web Treebank does.

>>> text = "Don't panic :) It's only $3.50!"
>>> [[text[i:j] for i, j in sentence] for sentence in sentences(text)]
[['Do', "n't", 'panic', ':)', 'It', "'s", 'only', '$', '3.50', '!']]
"""

from collections.abc import Iterator, Sequence

import regex

Offset = tuple[int, int]

MAX_SENTENCE = 100
"""A sentence of more tokens is cut, since decoding takes cubic time."""

_EMOTICON = r"""
    >?[:;=][-'^]?(?:\)+|\(+|[\]\[|*]|(?:[/\\]|D+|[Pp]+|[OoS]|3(?!\.\d))(?![\w/]))
  | </?3+(?!\w) | \^_*\^ | -_+- | [Tt]_[Tt] | [xX]D+(?!\w)
"""
_LINK = r"(?i:https?://|www\.)"
_TITLES = "mr|mrs|ms|dr|prof|st|mt|jr|sr|vs|lt|sgt|capt|rev|gov|sen"
_ABBREVIATIONS = _TITLES + "|etc|inc|corp|ltd|dept|ft|jan|feb|apr|aug|sept?|oct|nov|dec"
_PREFIXES = "e|non|pre|anti|re|mid|post|co|pro|multi|ex|sub|semi|neo|un"
_CLITIC = r"(?i:n['’`]t|['’`](?:s|re|ve|ll|d|m))(?![\p{L}\p{N}])"
_NEGATED = "do|does|did|ca|wo|is|was|are|were|has|have|could|would|should|ai"
_LETTER = r"[\p{L}\p{N}\p{M}]"

# The first alternative that fits wins. One that can fail late has a bounded length, or else
# a long token would be read again from each of its characters.
_TOKEN = regex.compile(
    rf"""
    (?=[^\s\p{{Cc}}\p{{Cf}}]) (?:
        {_LINK} \S* [^\s.,;:!?'"’”()\[\]<>]
      | {_EMOTICON}
      | (?i: can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b) | (?:{_NEGATED})(?=nt\b)
           | i(?=(?:m|ve)\b) | (?:that|what|there)(?=s\b) | (?:you|they)(?=re\b) )
      | \p{{L}}{{1,20}} (?=[ ,])                              # the common case, for speed
      | {_CLITIC}
      | [\w.+-]{{1,64}} @ [\w-]{{1,64}} (?:\.\w+)+               # an address
      | [\w.-]{{1,64}} \. (?:com|org|net|edu|gov|doc|pdf|xls|html?|jpg) \b
      | [@\#] {_LETTER} \w*
      | (?: (?:\p{{L}}\.){{2,8}} | (?i:{_ABBREVIATIONS})\. | [A-HJ-Z]\.(?=\ \p{{Lu}}) ) (?!\.)
      | \d+ (?:[.,:/]\d+)+ | (?:\d{{3}}-){{1,2}} \d{{4}} \b
      | (?i:(?:{_PREFIXES})-(?=\p{{L}}))?
        {_LETTER} (?: (?!{_CLITIC}) (?:{_LETTER} | (?:['’_&]|\*{{1,4}})(?={_LETTER})) )*
      | (?i:-[LR][RSC]B-) | \\[/*]                               # the Penn Treebank's escapes
      | [.!?]+ | -+ | _+ | \*+ | =+ | `` | ''
      | \p{{Regional_Indicator}}{{2}} | \X
    )
    """,
    regex.VERBOSE,
)
_FACE = regex.compile(rf"{_EMOTICON} | [\p{{ExtPict}}\p{{Regional_Indicator}}].*", regex.VERBOSE)
_ADDRESS = regex.compile(_LINK)
_STOP = regex.compile(r"\.|[.!?]*[!?]\.*")
_SHORTENED = regex.compile(rf"(?i){_TITLES}|[a-hj-z]")
_QUOTES = {'"', "''", "”"}
_CLOSERS = {")", "]", "''", "”", "’", "-RRB-"}
_PAUSES = {",", ";", ":", ".", "!", "?"}
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": '"', "''": '"', "`": "'", "\\/": "/", "\\*": "*"}
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "—": "--", "–": "-"}
)


def is_face(word: str) -> bool:
    """Whether a token is an emoticon or an emoji."""
    return bool(_FACE.fullmatch(word))


def is_link(word: str) -> bool:
    return bool(_ADDRESS.match(word))


def plain(word: str) -> str:
    """A token without typographic quotes and dashes, or the Penn Treebank's escapes."""
    return _ESCAPES.get(word.upper(), word).translate(_TYPOGRAPHY)


def tokenise(text: str) -> list[Offset]:
    """Where each token starts and stops. Only spaces and invisible characters are left out."""
    return [match.span() for match in _TOKEN.finditer(text)]


def sentences(text: str) -> Iterator[list[Offset]]:
    """The tokens of each sentence."""
    offsets = tokenise(text)
    words = [text[i:j] for i, j in offsets]
    start, stopped = 0, False
    for i, word in enumerate(words):
        space = text[offsets[i - 1][1] : offsets[i][0]] if i else ""
        trailing = stopped and (not space or word in _CLOSERS or is_face(word))
        reported = word.islower() and words[i - 1] in _QUOTES  # "Why?" she asked.
        continues = trailing or reported or word in _PAUSES
        if (stopped and not continues) or space.count("\n") > 1:
            yield from (offsets[start + a : start + b] for a, b in cuts(words[start:i]))
            start = i
        stopped = _stops(words, i) or (trailing and not word[0].isalnum())
    yield from (offsets[start + a : start + b] for a, b in cuts(words[start:]))


def _stops(words: Sequence[str], i: int) -> bool:
    """Whether a token ends its sentence. In tokenised text, "mr ." and ". . ." do not."""
    if words[i] != ".":
        return bool(_STOP.fullmatch(words[i]))
    before = words[i - 1] if i else "."
    return "." not in (before, *words[i + 1 : i + 2]) and not _SHORTENED.fullmatch(before)


def cuts(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Ranges of at most `MAX_SENTENCE` words, which end at a pause where there is one."""
    start = 0
    while len(words) - start > MAX_SENTENCE:
        stops = range(start + MAX_SENTENCE, start + MAX_SENTENCE // 2, -1)
        pauses = (i for marks in (_PAUSES - {","}, _PAUSES) for i in stops if words[i - 1] in marks)
        stop = next(pauses, stops[0])
        yield start, stop
        start = stop
    if words:
        yield start, len(words)
