"""All that is done for one group's warrants, in one process: gather candidates, and choose."""

from functools import cache

import numpy as np
import pandas as pd

from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.form import CLAIM
from kpa_spark.prepare.text.claims import held_claim
from kpa_spark.prepare.text.wording import as_wording
from kpa_spark.schema import GIVEN, QUOTED, WARRANTS, WRITTEN
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.accuracy import Scorer, as_scorer
from kpa_spark.warrants.candidates import repeats, shortlist
from kpa_spark.warrants.choice import Candidate, Sides, best_warrants
from kpa_spark.warrants.principles import principles
from kpa_spark.warrants.score import load_scorer
from kpa_spark.warrants.scorer import WarrantModels

# Of the written ones that say something new, the first so many are candidates.
_MOST_WRITTEN = 3


@cache
def shortlist_encoder() -> ModelFolder:
    """The shortlist's limits are cosines of this encoder and of its base."""
    return open_model("debate_encoder", "encoder")


def group_warrants(rows: pd.DataFrame, models: WarrantModels, worker: Worker) -> pd.DataFrame:
    """`WARRANTS`, from rows with a `text`.

    A key point has its id, and perhaps the warrant that an LLM `proposed`. A sentence to mine
    has its argument's id, and a given candidate has neither.
    """
    topic, stance = rows["topic"].iloc[0], rows["stance"].iloc[0]
    rows = rows.sort_values(["arg_id", "text"], na_position="first")
    points, others = rows[rows["key_point_id"].notna()], rows[rows["key_point_id"].isna()]
    if points.empty:
        return pd.DataFrame(columns=list(WARRANTS))
    is_claim, reasons = worker.asker(CLAIM)([topic])[0] > 0, list(points["text"])
    other = "con" if stance == "pro" else "pro"
    sides = Sides(held_claim(topic, stance, is_claim), held_claim(topic, other, is_claim))
    offers = zip(
        _offered(topic, sides.claim, reasons, others, worker),
        _written(models.writer, sides.claim, reasons, list(points["proposed"]), worker),
        strict=True,
    )
    candidates = [[*offered, *written] for offered, written in offers]
    checker = _scorer(models.checker, worker) if models.checker else None
    found = best_warrants(sides, reasons, candidates, _scorer(models.ranker, worker), checker)
    chosen = (
        (topic, stance, point, len(own), *((*best[0][:3], best[1]) if best else [None] * 4))
        for point, own, best in zip(points["key_point_id"], candidates, found, strict=True)
    )
    return pd.DataFrame(chosen, columns=list(WARRANTS))


def _written(
    writer: ModelFolder | None,
    claim: str,
    reasons: list[str],
    proposed: list[str | None],
    worker: Worker,
) -> list[list[Candidate]]:
    """Those of the writer and the LLM that have a sentence's form and say something new."""
    offers = [[Candidate(text, WRITTEN)] if text else [] for text in proposed]
    if writer:
        bias, weight = (writer.spec["doubt"][name] for name in ("bias", "likelihood"))
        for own, answers in zip(
            offers, worker.writer(writer).warrants(claim, reasons), strict=True
        ):
            plain = (
                (as_wording(text), -bias - weight * chance) for text, chance in answers.items()
            )
            own += [Candidate(text, WRITTEN, bar=bar) for text, bar in plain if text]

    def new(reason: str, own: list[Candidate]) -> list[Candidate]:
        encoder = worker.encoder(shortlist_encoder(), False)
        same, _ = repeats([claim, reason], [offer.warrant for offer in own], encoder)
        return [offer for offer, said in zip(own, same.T, strict=True) if not said.any()]

    return [
        new(*both)[:_MOST_WRITTEN] if both[1] else [] for both in zip(reasons, offers, strict=True)
    ]


def _offered(
    topic: str, claim: str, reasons: list[str], rows: pd.DataFrame, worker: Worker
) -> list[list[Candidate]]:
    """The user's candidates and the writers' own principles that lie closest to each reason."""
    sources: dict[str, tuple[str | None, str]] = {}
    for arg_id, text in zip(rows["arg_id"], rows["text"], strict=True):
        for candidate in [text] if arg_id is None else principles(text, topic):
            sources.setdefault(candidate, (arg_id, text))
    if not sources:
        return [[] for _ in reasons]
    offers = [Candidate(t, QUOTED if own else GIVEN, own) for t, (own, _) in sources.items()]
    mined_from = [arg_id and text for arg_id, text in sources.values()]
    encoders = (worker.encoder(shortlist_encoder(), sided) for sided in (True, False))
    kept = shortlist(topic, claim, reasons, list(sources), mined_from, *encoders)
    return [[offers[at] for at in np.flatnonzero(row)] for row in kept]


def _scorer(model: ModelFolder, worker: Worker) -> Scorer:
    return lambda *columns: as_scorer(load_scorer(worker, model))(*columns)
