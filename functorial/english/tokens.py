"""Cutting text into tokens, as the English Web Treebank does.

>>> text = "Don't panic :) It's only $3.50!"
>>> [text[i:j] for i, j in tokenise(text)]
['Do', "n't", 'panic', ':)', 'It', "'s", 'only', '$', '3.50', '!']
"""

import regex

Offset = tuple[int, int]

_EMOTICON = r"""
    >?[:;=][-'^]?(?:\)+|\(+|[\]\[|*]|(?:[/\\]|D+|[Pp]+|[OoS]|3(?!\.\d))(?![\w/]))
  | </?3+(?!\w) | \^_*\^ | -_+- | [Tt]_[Tt] | [xX]D+(?!\w)
"""
_LINK = r"(?i:https?://|www\.)"
_BREAK = r"(?i:</?(?:br|p)\ ?/?>)"
_PREFIXES = "e|non|pre|anti|re|mid|post|co|pro|multi|ex|sub|semi|neo|un"
_CLITIC = r"(?i:n\ ?['’`]t|n\ ['’]\ t|['’`](?:s|re|ve|ll|d|m))(?![\p{L}\p{N}])"
_NEGATED = "do|does|did|ca|wo|is|was|are|were|has|have|could|would|should|ai"
_LETTER = r"[\p{L}\p{N}\p{M}]"

# The first alternative that fits wins. One that can fail late has a bounded length, or else
# a long token would be read again from each of its characters.
_TOKEN = regex.compile(
    rf"""
    (?=[^\s\p{{Cc}}\p{{Cf}}]) (?:
        {_LINK} \S* [^\s.,;:!?'"’”()\[\]<>]
      | {_BREAK}
      | {_EMOTICON}
      | (?i: can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b) | (?:{_NEGATED})(?=nt\b)
           | i(?=(?:m|ve)\b) | (?:that|what|there)(?=s\b) | (?:you|they)(?=re\b) )
      | \p{{L}}{{1,20}} (?=,|\ (?!['’]))                        # the common case, for speed
      | {_CLITIC}
      | [\w.+-]{{1,64}} @ [\w-]{{1,64}} (?:\.\w+)+               # an address
      | [\w.-]{{1,64}} \. (?:com|org|net|edu|gov|doc|pdf|xls|html?|jpg) \b
      | [@\#] {_LETTER} \w*
      | (?:\p{{L}}\.){{2,8}} (?!\.)                             # e.g.
      | \p{{Lu}}\p{{Ll}}?\. (?:\p{{Lu}}\p{{Ll}}{{0,3}}\.){{1,3}} (?!\.)  # M.Sc.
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
_HTML_BREAK = regex.compile(_BREAK)
_SPACED_NOT = regex.compile(r"(?i)n ['’`] ?t")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": '"', "''": '"', "`": "'", "\\/": "/", "\\*": "*"}
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "«": '"', "»": '"', "…": "...", "—": "--", "–": "-"}
)


def is_face(word: str) -> bool:
    """Whether a token is an emoticon or an emoji."""
    return bool(_FACE.fullmatch(word))


def is_link(word: str) -> bool:
    return bool(_ADDRESS.match(word))


def is_break(word: str) -> bool:
    """Whether a token is HTML's mark for a new line or paragraph."""
    return bool(_HTML_BREAK.fullmatch(word))


def mended(token: str) -> str:
    """A token as a word of the diagram: itself, but for the stray space in "didn 't"."""
    return token.replace(" ", "") if " " in token and _SPACED_NOT.fullmatch(token) else token


def plain(word: str) -> str:
    """A token without typographic quotes and dashes, or the Penn Treebank's escapes.

    >>> plain("n’t"), plain("n 't"), plain("-LRB-")
    ("n't", "n't", '(')
    """
    return _ESCAPES.get(word.upper(), mended(word)).translate(_TYPOGRAPHY)


def tokenise(text: str) -> list[Offset]:
    """Where each token starts and stops. Only spaces and invisible characters are left out.

    The full stop of "Mr." is a token here: `sentences` joins it to its word.
    """
    return [match.span() for match in _TOKEN.finditer(text)]
