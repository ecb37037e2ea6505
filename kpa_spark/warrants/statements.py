"""The short statements in a sentence, found by rule, for mining warrants."""

import re

from kpa_spark.prepare.text.lexicon import FINITE_VERBS, IMPERATIVES, PRONOUNS
from kpa_spark.prepare.text.tokens import STOP_WORDS, stems, words
from kpa_spark.prepare.text.wording import MAX_WORDS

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
_CANNOT_OPEN = PRONOUNS | frozenset(
    "because which whose or nor then otherwise either both as like especially even instead here "
    "etc another other others same of particularly".split()
)
_CANNOT_CLOSE = frozenset(
    "a an the of to and or but for with by that is are be not as only just than if when".split()
)
_OPENS_A_CONDITION = frozenset("if when while although though since unless without with".split())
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


def statements(sentence: str, topic: str) -> list[str]:
    """The stretches of a sentence that stand alone, without lead-in and maybe its tail."""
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


def restates(text: str, topic_stems: frozenset[str]) -> bool:
    own = stems(text) - topic_stems
    return not own - _VAGUE - (_VERDICTS if topic_stems else frozenset())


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
