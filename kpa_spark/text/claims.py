"""Telling a topic that one can be for or against from a question or a subject, and negating it."""

import re

from kpa_spark.text.lexicon import FINITE_VERBS, IMPERATIVES
from kpa_spark.text.tokens import NEGATION, words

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
_AUXILIARY = re.compile(
    r"\b(?P<verb>(?:ca|wo)(?=n.t)|(?:does|do)(?= not|n.t)|should|must|ought|is|are|was|were|can"
    r"|could|will|would)(?P<not> ?not| never|n.t)?\b",
    re.IGNORECASE,
)
_WHOLE = {"ca": "can", "wo": "will"}
_CLAUSE_BEFORE = _CLAIM_VERBS | frozenset("that which who if when no nobody".split())


def is_claim(topic: str) -> bool:
    found = words(topic)
    if len(found) < 2 or "?" in topic or found[0] in FINITE_VERBS or _QUESTION_WORDS & {*found[:3]}:
        return False
    if re.search(NEGATION, topic.lower().replace("\u2019", "'")):
        return True
    # A verb in last place is more often a noun, as in "Housing needs".
    return found[0] in _MOTION_VERBS or bool({*found[1:-1]} & (FINITE_VERBS | _CLAIM_VERBS))


def held_claim(topic: str, stance: str) -> str:
    """The topic as the side `stance`, pro or con, holds it."""
    topic = topic.rstrip(". ")
    if topic.endswith("?"):
        return f"{topic} {'Yes' if stance == 'pro' else 'No'}"
    if not is_claim(topic):
        return f"We should {'support' if stance == 'pro' else 'oppose'} {_within(topic)}"
    return topic if stance == "pro" else _negated(topic)


def _negated(claim: str) -> str:
    if words(claim)[0] in _MOTION_VERBS:
        return f"Do not {_within(claim)}"
    verb = _AUXILIARY.search(claim)
    # In "Zoos harm animals that are rare", the auxiliary is not the main verb.
    if not verb or not _CLAUSE_BEFORE.isdisjoint(words(claim[: verb.start()])):
        return f"It is not true that {_within(claim)}"
    plain = _WHOLE.get(verb["verb"].lower(), verb["verb"])
    return claim[: verb.start()] + plain + ("" if verb["not"] else " not") + claim[verb.end() :]


def _within(text: str) -> str:
    """As the rest of a sentence. An abbreviation keeps its capitals."""
    return text[0].lower() + text[1:] if text[1:2].islower() or text[1:2] == " " else text
