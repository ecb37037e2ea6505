"""Training pairs that coded data lacks: negations, views that are only reported, and boilerplate.

Within one topic and side, hardly a sentence denies a key point, so a model would learn to read the
subject alone. These pairs are made by rule from the labelled ones, and their labels are assumed.
"""

import random
import re
from collections.abc import Set

import pandas as pd

from kpa_spark.models.roles import NO_POINT, POINT
from kpa_spark.prepare.text.claims import with_auxiliary_negated
from kpa_spark.schema import GROUP
from kpa_spark.training import written

# A longer text has several verbs, and negating the first may leave its point as it is.
_LONGEST_NEGATED = 10
# Made texts for each labelled one. Frames and boilerplate teach the roles.
_FRAMED, _BOILERPLATE = 0.11, 0.04
# The shares of the key points that are negated, and that come in other words.
_NEGATED, _RESTATED = 0.35, 0.2
_OPPOSITES_PER_GROUP = 6
_QUESTIONS = ("", "Any other comments?", "What do you think?", "", "Tell us about your experience")


def negations(pairs: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Non-matches: a key point, or a short sentence that makes it, with its verb negated.

    Beside them stand matches, or being short or holding "not" would mark a non-match: a key point's
    other wording, and the complaint behind a request.
    """
    rng = random.Random(seed)
    points = pairs.drop_duplicates([*GROUP, "key_point"])
    verbs = _verbs(points)
    own = [rng.choice(both) for both in zip(points["key_point"], points["reworded"], strict=True)]
    said = pairs[pairs["label"] == 1].sample(frac=1, random_state=seed)
    said = said[said["text"].str.split().str.len() <= _LONGEST_NEGATED]
    sources = pd.concat([points.assign(text=own), said.drop_duplicates([*GROUP, "key_point"])])
    sources = sources.sample(frac=_NEGATED, random_state=seed)
    denied = sources.assign(text=[_negated(text, verbs) for text in sources["text"]], label=0.0)
    asked = points[points["stance"] == ""]
    lacking = pd.concat(
        asked.assign(text=asked[name].map(_complaint), label=1.0)
        for name in ("key_point", "reworded")
    )
    restated = points[points["reworded"] != points["key_point"]].sample(
        frac=_RESTATED, random_state=seed
    )
    restated = restated.assign(text=restated["reworded"], label=1.0)
    return pd.concat([denied, lacking, restated]).dropna(subset="text").assign(role=POINT)


def other_side(pairs: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """Non-matches: a `share` of each side's sentences, against all key points of the other."""
    texts = pairs[pairs["label"] == 1].drop_duplicates([*GROUP, "text"])
    drawn = texts.sample(frac=share, random_state=seed)
    drawn = drawn.assign(stance=drawn["stance"].map({"pro": "con", "con": "pro"}).fillna("none"))
    points = pairs[[*GROUP, "key_point", "reworded"]].drop_duplicates()
    return drawn[[*GROUP, "arg_id", "text"]].merge(points, on=GROUP).assign(label=0.0)


def opposites(seed: int) -> pd.DataFrame:
    """The model-written statements and their opposites, as small groups with all their pairs."""
    rows, table = [], written.table("opposites").sample(frac=1, random_state=seed)
    for place, quartet in enumerate(table.to_numpy()):
        number = place // _OPPOSITES_PER_GROUP
        # The stance only keeps the groups apart.
        group = (_QUESTIONS[number % len(_QUESTIONS)], f"opposites {number}")
        sides = (quartet[:2], quartet[2:])
        rows += [
            (*group, text, *point, float(point is own))
            for own in sides
            for text in own
            for point in sides
        ]
    columns = [*GROUP, "text", "key_point", "reworded", "label"]
    return pd.DataFrame(rows, columns=columns).assign(role=POINT)


def roles(pairs: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Texts with a role and no key point: points set in frames, and greetings and signatures."""
    rng, frames = random.Random(seed), written.table("frames").to_numpy().tolist()
    texts = pairs[pairs["role"].notna()].drop_duplicates([*GROUP, "text"])
    drawn = texts[texts["role"] == POINT].sample(frac=_FRAMED, random_state=seed)
    framed = []
    for row in drawn.itertuples():
        frame, role = rng.choice(frames)
        # Most frames need a plain statement, which a key point is and a sentence may not be.
        text = str(row.text if frame.startswith("> {") else row.reworded).rstrip(".")
        framed.append((row.topic, row.stance, frame.format(Text=text, text=_lower(text)), role))
    plain = texts[GROUP].sample(frac=_BOILERPLATE, random_state=seed)
    plain = plain.assign(
        text=rng.choices(written.lines("boilerplate"), k=len(plain)), role=NO_POINT
    )
    return pd.concat([pd.DataFrame(framed, columns=[*GROUP, "text", "role"]), plain])


def _verbs(points: pd.DataFrame) -> set[str]:
    """The words that follow "should" and its like in key points, which are plain forms of verbs."""
    text = " ".join([*points["key_point"], *points["reworded"]])
    found = set(re.findall(r"\b(?:should|would|will|can|must) (?:not )?([a-z]+)", text))
    return {word for word in found if not word.endswith("ly")} - {"not", "no", "never", "be"}


def _negated(text: str, verbs: Set[str]) -> str | None:
    if plain := with_auxiliary_negated(text):
        return plain
    first, *rest = text.split()
    if first.lower() in verbs:
        return f"Do not {_lower(text)}"
    for at, word in enumerate(rest[:3]):
        before, after = [first, *rest[:at]], rest[at + 1 :]
        if word.endswith("s") and word[:-1] in verbs and after and after[0] not in verbs:
            return " ".join([*before, "does not", word[:-1], *after])
        if word in verbs and before[-1].endswith("s"):
            return " ".join([*before, "don't", word, *after])
    return None


def _complaint(request: str) -> str | None:
    """ "Staff are not trained" says that staff should be trained."""
    if not (found := re.fullmatch(r"(.+?) should (be )?(?!not|never)(.+)", request)):
        return None
    subject, be, rest = found.groups()
    plural = subject.endswith("s")
    verb = ("are not" if plural else "is not") if be else ("don't" if plural else "doesn't")
    return f"{subject} {verb} {rest}"


def _lower(text: str) -> str:
    return text[:1].lower() + text[1:]
