"""The best parse that agrees with what the user knows, and with itself.

The network scores tags and arcs side by side, so ruling out a tag leaves the arcs as they were.
It must read the sentence again, under a prompt that makes the right reading the natural one.
"""

from collections.abc import Iterator

from functorial.english.network import StandIn
from functorial.english.parser import Parser, Reading, log_probability
from functorial.english.tags import FINITE, NOUNS, STAND_INS, VERBS, Target
from functorial.syntax.dependencies.sentence import Sentence

SHORT = 6
"""A sentence of so few words gives the network little to go on, so its parse is checked."""

SHARES = 0.3, 0.5, 0.8
"""How much of a word's vector its stand-in takes. A smaller share keeps more of the word."""

VERBS_TRIED = 3

_STOPS = {".", "!", "?"}
_DETERMINED = {"DT", "PDT", "PRP", "PRP$", "WP"}
_RELATIVES = {"that", "which", "who", "whom"}
_IN_A_NOUN_PHRASE = {"compound", "amod", "det", "flat", "nummod"}


def steered(parser: Parser, first: Reading, target: Target | None) -> Reading:
    """The best reading of a sentence, given its first, whose prompt has the user's tags."""
    if not first.prompt.tags and not target and len(first.sentence.words) > SHORT:
        return first
    reading = _with_stand_ins(parser, _framed(parser, first, target))
    return _with_a_verb(parser, reading, target) if _flaws(reading.sentence, target) else reading


def _framed(parser: Parser, reading: Reading, target: Target | None) -> Reading:
    """Read a fragment as part of a whole sentence, if that may help."""
    sentence, _, prompt = reading
    stop = () if sentence.words[-1] in _STOPS else (".",)
    if target == "n" or (target is None and _relative_pronoun(sentence)):
        article = () if sentence.tags[0] in _DETERMINED else ("the",)
        prompt = prompt._replace(before=("This", "is", *article), after=stop, noun_phrase=True)
        return parser(sentence.words, prompt)
    if stop and not _has_subject(sentence):
        stopped = parser(sentence.words, prompt._replace(after=stop))
        if target == "s" or (_has_subject(stopped.sentence) and not _flaws(stopped.sentence, "s")):
            return stopped
    return reading


def _with_stand_ins(parser: Parser, reading: Reading) -> Reading:
    """Move each word that the network tags otherwise towards a word of the user's tag."""
    for share in SHARES:
        sentence, scores, prompt = reading
        natural = scores.tags.argmax(1)
        more = {
            i: StandIn(STAND_INS[sentence.tags[i]], share)
            for i, allowed in prompt.tags.items()
            if parser.tags[natural[i]] not in allowed and sentence.tags[i] in STAND_INS
        }
        if not more:
            break
        reading = parser(sentence.words, prompt._replace(stand_ins={**prompt.stand_ins, **more}))
    return reading


def _with_a_verb(parser: Parser, flawed: Reading, target: Target | None) -> Reading:
    """Mend a parse by making plain which word is the verb. The likeliest is tried first."""
    best = flawed
    for stand_ins in _verbs(parser, flawed):
        reading = parser(flawed.sentence.words, flawed.prompt._replace(stand_ins=stand_ins))
        if _flaws(reading.sentence, target) < _flaws(best.sentence, target):
            best = reading
        if not _flaws(best.sentence, target):
            break
    return best


def _verbs(parser: Parser, reading: Reading) -> Iterator[dict[int, StandIn]]:
    sentence, scores, prompt = reading
    chances = log_probability(scores.tags, parser.among(VERBS))
    possible = [
        i
        for i, tag in enumerate(sentence.tags)
        if tag.startswith(("NN", "VB", "JJ")) and VERBS.intersection(prompt.tags.get(i, VERBS))
    ]
    stand_ins = dict(prompt.stand_ins)
    if pronoun := _relative_pronoun(sentence):
        stand_ins[pronoun] = StandIn(STAND_INS["WP"], SHARES[1])  # "who" is never a determiner
    for verb in sorted(possible, key=lambda i: -chances[i])[:VERBS_TRIED]:
        for share in SHARES:
            yield {**stand_ins, verb: StandIn(STAND_INS["VBD"], share)}


def _has_subject(sentence: Sentence) -> bool:
    root = sentence.heads.index(0) + 1
    arcs = zip(sentence.heads, sentence.relations, strict=True)
    return any(head == root and name.startswith(("nsubj", "csubj", "expl")) for head, name in arcs)


def _relative_pronoun(sentence: Sentence) -> int | None:
    """Its position in a phrase such as "ship that storm wrecks", however the rest was read."""
    root = sentence.heads.index(0)
    if sentence.tags[root] not in NOUNS or len(sentence.words) < root + 3 or _has_subject(sentence):
        return None
    return root + 1 if sentence.words[root + 1].lower() in _RELATIVES else None


def _flaws(sentence: Sentence, target: Target | None) -> int:
    """How many ways the tags and the tree contradict each other, or the target."""
    below: list[list[str]] = [[] for _ in range(len(sentence.words) + 1)]
    for head, relation in zip(sentence.heads, sentence.relations, strict=True):
        below[head].append(relation)
    count = 0
    for tag, relation, dependents in zip(sentence.tags, sentence.relations, below[1:], strict=True):
        predicate = tag in VERBS or "cop" in dependents
        if relation == "acl:relcl" or (relation == "root" and target == "s"):
            count += not predicate
        if tag in FINITE or (tag in VERBS and relation == "acl:relcl"):
            count += not _IN_A_NOUN_PHRASE.isdisjoint([relation, *dependents])
        count += dependents.count("nsubj") > 1
        count += relation in ("aux", "cop") and tag not in VERBS
    if pronoun := _relative_pronoun(sentence):
        count += sentence.relations[pronoun] == "det"
    return count
