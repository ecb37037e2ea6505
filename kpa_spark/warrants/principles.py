"""General statements of what is right, needed or harmful: the clauses that can be warrants."""

import re

from kpa_spark.prepare.text.lexicon import PRONOUNS
from kpa_spark.prepare.text.tokens import stems, words
from kpa_spark.prepare.text.wording import MAX_WORDS
from kpa_spark.warrants.statements import statements

# Spark filters by this too, so it keeps to what Python's and Java's patterns share.
JUDGEMENT = (
    r"(?i)\b(?:should|shouldn.t|must|ought|deserves?|entitled|duty|responsibility|obligation"
    r"|(?<!who )(?<!the )needs?(?= \w)(?! for| of)|(?:the|a|every|no) right"
    r"|(?:basic|human|fundamental|constitutional) right"
    r"|(?:is|are|isn.t|aren.t)(?: (?:not|never|always|very|more|most|so|just|an?|the|\w+ly)){0,4}"
    r" (?:important|essential|vital|crucial|necessary|valuable|wrong|unfair|unjust|immoral"
    r"|unethical|unacceptable|harmful|sacred|(?:bad|good|key)(?= for| to| thing|\W*$)))\b"
)
_JOINT = re.compile(
    r"""
      ,?\ (?:because|since|but|therefore|thus|whereas|so\ that|and\ so)[ ]
    | ,?\ (?:and|as|so|when|that|if)\ (?=(?!should|must|need|ha[sv]|is|are|not)(?:\w+\ ){1,3}
        (?:should|must|needs?|deserves?|is|are|has|have)\b)
    | [,;:]\ (?=(?:\w+\ ){1,3}(?:should|must|needs?|deserves?|is|are|has|have)\b) | \ [-\u2013][ ]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PERSONAL = frozenset("i me my mine he she his her".split())
_POINTS_OUTSIDE = re.compile(
    r"(?i)\b(?:this|these|those(?! who| in)|it(?! is \w+ (?:to|for|that)))\b"
)
_BROKEN = re.compile(r"(?i)^\w+ (?:and (?:should|must|deserve|need|is|are)|they)\b")
_IMPERSONAL = re.compile(r"(?i)(it is (?:\w+ ){1,4}(?:to|for|that) )")
_OPENS_NO_STATEMENT = frozenset(
    "should must need needs is are not if when while by with without to in for there".split()
)


def principles(sentence: str, topic: str) -> list[str]:
    """The sentence's clauses that pass a judgement, stand alone, and are not about the topic."""
    found = []
    for clause in _JOINT.split(" ".join(sentence.split())):
        # No statement may open with "it".
        opening = impersonal[1] if (impersonal := _IMPERSONAL.match(clause)) else ""
        for rest in statements(clause[len(opening) :], topic)[:1]:
            if _is_general(text := opening + rest, topic):
                found.append(text[0].upper() + text[1:])
    return found


def passes_judgement(text: str) -> bool:
    return bool(re.search(JUDGEMENT, text))


def _is_general(text: str, topic: str) -> bool:
    found, subject = words(text), stems(topic)
    # A topic's last word mostly names what it is about.
    about = stems(" ".join(words(topic)[-1:]))
    return (
        3 <= len(found) <= MAX_WORDS
        and passes_judgement(text)
        and "?" not in text
        and found[0] not in _OPENS_NO_STATEMENT | (PRONOUNS - {"it"})
        and _PERSONAL.isdisjoint(found)
        and not _BROKEN.search(text)
        and not _POINTS_OUTSIDE.search(text)
        and about.isdisjoint(stems(text))
        and 2 * len(stems(text) & subject) < max(1, len(subject))
    )
