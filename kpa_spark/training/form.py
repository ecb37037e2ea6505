"""Train the form model, on model-written lists and the texts and key points of coded sets."""

import random
from collections.abc import Iterable, Sequence

import pandas as pd

from kpa_spark.matching.matcher import encoder_matcher
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.form import CLAIM, KEY_POINT, LONGEST_NON_ANSWER, NON_ANSWER
from kpa_spark.models.roles import NO_POINT
from kpa_spark.prepare.text.lexicon import PRONOUNS
from kpa_spark.prepare.text.tokens import STOP_WORDS, overlap, stems, words
from kpa_spark.prepare.text.wording import stretches, trimmed
from kpa_spark.schema import GROUP
from kpa_spark.selection.naming import Namer
from kpa_spark.training import written
from kpa_spark.training.cross_encoder import Example, fit
from kpa_spark.training.loop import Training
from kpa_spark.training.pairs import hold_out
from kpa_spark.training.wordings import fit_namer

# Each written text comes once with each ending, which also weighs it against the drawn ones.
_ENDINGS = ("", "", ".", "!")
_LONGEST_PLAIN = 9
# Words of an anecdote, or of several points.
_PERSONAL = frozenset("i me my he she his her them and but because".split())
_WORTHS = (0.01, 0.02, 0.03, 0.045, 0.06, 0.08, 0.11)


def train_form(pairs: pd.DataFrame, encoder: ModelFolder, training: Training) -> None:
    rng, (taught, held_out) = random.Random(training.recipe.seed), hold_out(pairs)
    texts = taught.drop_duplicates([*GROUP, "text"])
    points = sorted({*taught["key_point"], *taught["reworded"]})
    examples = [
        *_non_answers(texts, points, rng),
        *_claims(texts, points, rng),
        *_key_points(taught, points, rng),
    ]
    scorer = fit(examples, training)
    namers, loaded = (
        [Namer(scorer, worth) for worth in _WORTHS],
        Encoder.load(encoder, training.device),
    )
    with training.precision():
        namer = fit_namer(held_out, namers, encoder_matcher(encoder), loaded)
    known = " ".join(sorted(stems("\n".join(written.lines("non_answers")))))
    training.finish(scorer.model, worth=namer.worth, non_answer_stems=known)


def _non_answers(texts: pd.DataFrame, points: list[str], rng: random.Random) -> list[Example]:
    # Among a survey's sentences without a point are non-answers. In a debate they are outcries.
    answers = texts["text"][(texts["role"] != NO_POINT) | (texts["stance"] != "")]
    short = [text for text in answers if len(words(text)) <= LONGEST_NON_ANSWER]
    # Nearly any word that says something can be a whole answer.
    single = sorted(
        {word for text in points for word in words(text) if word.isalpha()} - STOP_WORDS
    )
    drawn = [*_some(short, 1200, rng), *_some(points, 200, rng), *_some(single, 900, rng)]
    listed = {tuple(words(text)) for text in written.lines("non_answers")}
    real = [*_written("short_answers"), *(t for t in drawn if tuple(words(t)) not in listed)]
    return _examples(NON_ANSWER, _written("non_answers"), real)


def _claims(texts: pd.DataFrame, points: list[str], rng: random.Random) -> list[Example]:
    topics = texts[texts["topic"] != ""].drop_duplicates("topic")
    sided = topics["stance"] != ""
    claims = [*_written("claims"), *topics["topic"][sided], *_some(points, 400, rng)]
    return _examples(CLAIM, claims, [*_written("subjects"), *topics["topic"][~sided]])


def _key_points(pairs: pd.DataFrame, points: list[str], rng: random.Random) -> list[Example]:
    """Key points and writers' plain statements of them, against other or cut-off stretches."""
    matches = pairs[pairs["label"] == 1].drop_duplicates("text", keep=False)
    plain = [
        trimmed(text)
        for text, point in zip(matches["text"], matches["key_point"], strict=True)
        if 3 <= len(words(text)) <= _LONGEST_PLAIN and overlap(stems(text), stems(point)) >= 0.5
    ]
    short = [*written.lines("claims"), *written.table("opposites").to_numpy().ravel()]
    whole = [trimmed(text) for text in [*_some(points, 2000, rng), *plain, *short]]
    whole = [text for text in whole if _stands_alone(text)]
    texts = _some(sorted(set(pairs["text"])), 3000, rng)
    offered = [rng.choice(found) for text in texts if (found := stretches(text))]
    cut = []
    for point in _some([point for point in whole if len(point.split()) > 3], 500, rng):
        parts = point.split()
        at = rng.randrange(2, len(parts) - 1)
        cut.append(" ".join(rng.choice([parts[:at], parts[at:]])))
    return _examples(KEY_POINT, whole, [*sorted(set(offered) - set(whole)), *cut])


def _stands_alone(text: str) -> bool:
    found = words(text)
    return PRONOUNS.isdisjoint(found[:1]) and _PERSONAL.isdisjoint(found) and "?" not in text


def _written(name: str) -> list[str]:
    return [text.rstrip(".") + ending for text in written.lines(name) for ending in _ENDINGS]


def _some(texts: Sequence[str], most: int, rng: random.Random) -> list[str]:
    return rng.sample(texts, min(most, len(texts)))


def _examples(question: str, yes: Iterable[str], no: Iterable[str]) -> list[Example]:
    return [(text, question, label) for label, texts in ((1.0, yes), (0.0, no)) for text in texts]
