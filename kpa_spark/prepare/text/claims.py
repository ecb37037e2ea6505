"""A topic as a claim that one side holds, and its negation."""

import re

from kpa_spark.prepare.text.lexicon import IMPERATIVES
from kpa_spark.prepare.text.tokens import words

# About 400 tokens. A writer's side shows early, and the stance model reads no more than 512.
STANCE_CHARACTERS = 1800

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


def stance_opening(text: str) -> str:
    return " ".join(text.split())[:STANCE_CHARACTERS]


def held_claim(topic: str, stance: str, is_claim: bool) -> str:
    """The topic as the side `stance`, pro or con, holds it. The form model tells `is_claim`."""
    topic = topic.rstrip(". ")
    if topic.endswith("?"):
        return f"{topic} {'Yes' if stance == 'pro' else 'No'}"
    if not is_claim:
        return f"We should {'support' if stance == 'pro' else 'oppose'} {_within(topic)}"
    return topic if stance == "pro" else negated(topic)


def with_auxiliary_negated(claim: str) -> str | None:
    """With a "not" added to its main verb or taken from it, if that is "is", "should" or such."""
    verb = _AUXILIARY.search(claim)
    # In "Zoos harm animals that are rare", the auxiliary is not the main verb.
    if not verb or not _CLAUSE_BEFORE.isdisjoint(words(claim[: verb.start()])):
        return None
    plain = _WHOLE.get(verb["verb"].lower(), verb["verb"])
    return claim[: verb.start()] + plain + ("" if verb["not"] else " not") + claim[verb.end() :]


def negated(claim: str) -> str:
    if not _MOTION_VERBS.isdisjoint(words(claim)[:1]):
        return f"Do not {_within(claim)}"
    return with_auxiliary_negated(claim) or f"It is not true that {_within(claim)}"


def _within(text: str) -> str:
    """As the rest of a sentence. An abbreviation keeps its capitals."""
    return text[0].lower() + text[1:] if text[1:2].islower() or text[1:2] == " " else text
