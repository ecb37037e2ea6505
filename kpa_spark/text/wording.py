"""Plain rules for the wording of a key point: short, general, one point, and standing alone."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from kpa_spark.text.lexicon import FINITE_VERBS, IMPERATIVES, PRONOUNS
from kpa_spark.text.tokens import STOP_WORDS, stems, words

MAX_WORDS = 20
_SHORT = 7

_FILLER = re.compile(
    r"""^(?:(?:
        (?:and|but|so|also|plus|however|finally|lastly|secondly|firstly|furthermore|moreover
          |besides|therefore|thus|honestly|frankly|basically|overall|personally|please|just
          |in\ my\ (?:opinion|view)|in\ addition|in\ fact|of\ course)\b[,:]?
      | (?:yes|no|well|first|second|third|again|ps)[,:]
      | (?:i|we)\ (?:(?:really|strongly|also|do|just|personally|firmly)\ )?(?:think|believe|feel)
        (?:\ that|\ like)?
    )\s+)+""",
    re.IGNORECASE | re.VERBOSE,
)
_REASON = re.compile(r",? (?:because|since|as|for|due to the fact that) |[,:;] | [-\u2013] ", re.I)
_TAIL = re.compile(
    r"""
      ,?\ (?:because|so\ that|which|especially|due\ to|in\ order\ to|rather\ than|instead\ of)[ ]
    | ,?\ (?:and|but|as|so|since)\ (?=(?:it|they|this|that|we|i|you|there|therefore|thus|should
        |is|are|can|will|would|has|have)\ )
    | ,\ (?:and|but|so)\ | \ [-\u2013\u2014]\ | \ \(
    """,
    re.IGNORECASE | re.VERBOSE,
)
# "Cars clog it" points outside itself. "Phones make it easy" and "... because it is cruel" do not.
_DANGLING_OBJECT = re.compile(
    r"\bthem\b|\bit$|^\w+ing it\b|\b(?:of|off|to|with|from|for|about|on|in) it\b"
)
_CANNOT_OPEN = PRONOUNS | frozenset(
    "because which whose or nor then otherwise either both as like especially even instead here "
    "etc another other others same of particularly".split()
)
_CANNOT_CLOSE = frozenset(
    "a an the of to and or but for with by that is are be not as only just than if when".split()
)
_OPENS_A_CONDITION = frozenset("if when while although though since unless without with".split())
_ASKS = frozenset("what how why who where".split())
_CHATTY = frozenset("already another also really here anymore etc".split())
_PERSONAL = frozenset("i me my mine you your he she his her".split())
# With the topic's own words, these say which side the writer is on and nothing about why.
_VERDICTS = stems(
    """
    not never good bad great terrible wrong right idea thing agree disagree support oppose favor
    favour yes ban banned abolish abandon end stop keep allow allowed legal illegal legalize adopt
    need needs needed think believe really definitely absolutely strongly way people reason reasons
    many get rid remain stay continue harmful necessary unnecessary beneficial
    prohibit circumstance certain oh please
    """
)
_VAGUE = stems(
    """
    need help please improve improvement fix better problem issue solution concern something thing
    look forward big major important priority focus
    """
)
_OPENS_A_FRAGMENT = frozenset(
    "maybe perhaps already regardless to in on at for by from about".split()
)


def wordings(sentence: str, topic: str) -> list[str]:
    """The stretches of a sentence that could be a key point, without lead-in and maybe its tail."""
    topic_stems = stems(topic)
    whole = _FILLER.sub("", " ".join(sentence.split()))
    bodies = [whole]
    for joint in _REASON.finditer(whole):
        lead = whole[: joint.start()]
        if "should" in words(lead) and restates(lead, topic_stems):
            reason = _FILLER.sub("", whole[joint.end() :])
            # "... because it is cruel" needs its lead-in to say what is cruel.
            if _stands_alone(reason, topic_stems) and _has_verb(words(reason)):
                bodies = [reason]
            break
    heads = [bodies[0][: tail.start()] for tail in _TAIL.finditer(bodies[0])]
    bodies += [head for head in heads if _is_whole_clause(head)]
    trimmed = dict.fromkeys(map(_trimmed, bodies))
    return [text for text in trimmed if _stands_alone(text, topic_stems)]


def core_stems(text: str, topic: str) -> frozenset[str]:
    """What the text is about, beyond its topic and words such as "need" and "improve"."""
    return stems(text) - stems(topic) - _VAGUE


def restates(text: str, topic_stems: frozenset[str]) -> bool:
    own = stems(text) - topic_stems
    return not own - _VAGUE - (_VERDICTS if topic_stems else frozenset())


def flaws(wording: str, topic: str, sided: bool = True) -> float:
    """0 for a short, general statement of one point; about 1 more for each fault."""
    found = words(wording)
    topic_stems = stems(topic)
    opening = re.split(r"\b(?:it|its|they|them|their|this|these)\b", wording.lower())[0]
    faults = [
        (0.15, max(0, len(found) - _SHORT)),
        (1.0, max(0, 3 - len(found)) if found[0] not in IMPERATIVES else 2 * (len(found) < 2)),
        (0.7, not sided and not _has_verb(found)),
        (1.0, not _PERSONAL.isdisjoint(found)),
        (1.5, "?" in wording or found[0] in _ASKS | (FINITE_VERBS - IMPERATIVES)),
        (1.0, found[0] in _OPENS_A_CONDITION | _OPENS_A_FRAGMENT),
        (0.5, not _CHATTY.isdisjoint(found)),
        (1.0, bool(re.search(r"\d", wording))),
        (0.5, len(re.findall(r"[,;:(&/\"]|\b(?:and|but|because)\b", wording, re.IGNORECASE))),
        (1.0, opening != wording.lower() and not (stems(opening) & topic_stems)),
        (2.0, bool(_DANGLING_OBJECT.search(wording.lower()))),
        (1.0, bool(topic_stems) and restates(re.split(r" because | as ", wording)[0], topic_stems)),
    ]
    return sum(weight * fault for weight, fault in faults)


def proper_names(sentences: Iterable[str]) -> dict[str, str]:
    """The words that these writers mostly capitalise within a sentence, by their lower case."""
    seen: Counter[str] = Counter()
    for sentence in sentences:
        found = re.findall(r"[^\W\d_]+", sentence)[1:]
        if 2 * sum(word.islower() for word in found) > len(found):
            seen.update(found)
    return {
        word.lower(): word
        for word, count in reversed(seen.most_common())
        if count > 2 * seen[word.lower()] and word.lower() not in STOP_WORDS - {"i"}
    }


def presentable(wording: str, names: Mapping[str, str]) -> str:
    """In sentence case. Text typed in capitals gets them back only for names."""
    found = re.findall(r"[^\W\d_]+", wording)
    shouts = any(
        word.isupper() and word.lower() in STOP_WORDS - {"i", "a", "us", "it"} for word in found
    )
    if shouts or 2 * sum(word.isupper() for word in found) > len(found):
        wording = re.sub(r"[^\W\d_]+", lambda word: names.get(word[0], word[0]), wording.lower())
    # A longer word in capitals is stressed, not an abbreviation.
    wording = re.sub(
        r"\b[A-Z]{6,}\b", lambda word: names.get(word[0].lower(), word[0].lower()), wording
    )
    return wording[0].upper() + wording[1:]


def _trimmed(text: str) -> str:
    text = re.sub(r"(?i),? please\W*$", "", text)
    text = re.sub(r"^[^\w$\"\u201c]+|[^\w%?)\"\u201d]+$", "", text)
    unpaired = text.count('"') % 2 or text.count("(") != text.count(")")
    return text.strip('"()').rstrip(".!") if unpaired else text


def _has_verb(found: list[str]) -> bool:
    """Errs towards yes: a word in -s after the first may be a verb."""
    inflected = any(word.endswith("s") and word not in STOP_WORDS for word in found[1:-1])
    return found[0] in IMPERATIVES or inflected or not FINITE_VERBS.isdisjoint(found)


def _is_whole_clause(text: str) -> bool:
    found = words(text)
    return len(found) >= 3 and _has_verb(found) and _OPENS_A_CONDITION.isdisjoint(found[:1])


def _stands_alone(text: str, topic_stems: frozenset[str]) -> bool:
    found = words(text)
    return (
        0 < len(found) <= MAX_WORDS
        and len(text.split()) <= MAX_WORDS
        and found[0] not in _CANNOT_OPEN
        and found[-1] not in _CANNOT_CLOSE
        and not restates(text, topic_stems)
    )
