"""Telling a topic that one can be for or against from a question or a subject."""

from kpa_spark.text.lexicon import FINITE_VERBS, IMPERATIVES
from kpa_spark.text.tokens import words

_QUESTION_WORDS = frozenset("what how why which who whom where when whether".split())
_CLAIM_VERBS = frozenset(
    """
    brings bring causes creates makes harms hurts helps improves reduces increases leads promotes
    protects threatens undermines violates deserves deserve outweighs outweigh saves kills destroys
    believes supports opposes
    """.split()
)
# "Support services" and "Lower Manhattan" name subjects, so only these verbs open a motion.
_MOTION_VERBS = IMPERATIVES & frozenset(
    """
    abandon abolish adopt allow ban cancel introduce legalise legalize make prohibit raise remove
    repeal replace require restrict stop subsidise subsidize
    """.split()
)


def is_claim(topic: str) -> bool:
    found = words(topic)
    if len(found) < 2 or "?" in topic or found[0] in FINITE_VERBS or _QUESTION_WORDS & {*found[:3]}:
        return False
    # A verb in last place is more often a noun, as in "Housing needs".
    return found[0] in _MOTION_VERBS or bool({*found[1:-1]} & (FINITE_VERBS | _CLAIM_VERBS))
