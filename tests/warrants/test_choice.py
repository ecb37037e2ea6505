"""Which of a key point's candidate warrants is shown."""

import numpy as np
import pandas as pd
import pytest

from kpa_spark.config import load_settings
from kpa_spark.schema import GIVEN, WRITTEN
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.accuracy import as_scorer
from kpa_spark.warrants.choice import Candidate, Sides, best_warrants
from kpa_spark.warrants.group import group_warrants
from kpa_spark.warrants.score import load_scorer
from kpa_spark.warrants.scorer import open_scorer, warrant_models

SIDES = Sides("We should close the airport at night", "We should not close the airport at night")
REASON = "Night flights wake up residents"


def scorer(logits):
    """A warrant's logit for the claim and for its opposite. Any other warrant has -1."""

    def score(claims, _, warrants):
        both = zip(claims, warrants, strict=True)
        return np.array([logits.get(text, (-1, -1))[SIDES.index(claim)] for claim, text in both])

    return score


@pytest.mark.parametrize(
    ("verdicts", "chosen"),
    [
        ({"A is so": (2, 0), "B is so": (3, 0)}, "B is so"),
        ({"A is so": (-0.1, -2), "B is so": (1, 0)}, "B is so"),
        ({"A is so": (2, 3), "B is so": (1, 0)}, "B is so"),
        ({"A is so": (2, 0), "A is not so": (2.5, 0), "B is so": (1, 0)}, "B is so"),
        ({"D is so": (5, 0)}, None),
    ],
)
def test_the_surest_of_the_best_ranked_that_passes_every_check_is_shown(verdicts, chosen):
    ranks = {f"{name} is so": (-at, 0) for at, name in enumerate("ABCD")}
    offers = [[Candidate(text, GIVEN) for text in reversed(ranks)], []]
    found, none = best_warrants(SIDES, [REASON] * 2, offers, scorer(ranks), scorer(verdicts))
    assert (found and found[0].warrant, none) == (chosen, None)


def test_a_warrant_that_its_writer_doubts_needs_a_surer_verdict():
    judge = scorer({"A is so": (2, 0), "B is so": (1, 0)})
    offers = [
        [Candidate("A is so", WRITTEN, bar=bar), Candidate("B is so", GIVEN)] for bar in (0.5, 1.5)
    ]
    offers.append([Candidate("A is so", WRITTEN, bar=2.5)])
    found = best_warrants(SIDES, [REASON] * 3, offers, judge, judge)
    assert [best and best[0].warrant for best in found] == ["A is so", "B is so", None]


@pytest.mark.parametrize(
    ("options", "writes"),
    [
        ({"mine_warrants": True}, True),
        ({"mine_warrants": True, "profile": "fast"}, False),
        ({"mine_warrants": True, "write_warrants": False}, False),
        ({"write_warrants": True, "profile": "fast"}, True),
        ({}, False),
    ],
)
def test_warrants_are_written_where_key_points_are(options, writes):
    assert bool(warrant_models(load_settings(None, options).resolved(False)).writer) == writes


@pytest.mark.slow
def test_the_shipped_checker_passes_only_a_link():
    checker = as_scorer(load_scorer(Worker(), open_scorer("roberta")))
    warrants = ["People need their sleep", "Residents like being woken", "Bananas are yellow"]
    offers = [[Candidate(warrant, GIVEN)] for warrant in warrants]
    found = best_warrants(SIDES, [REASON] * 3, offers, checker, checker)
    assert list(map(bool, found)) == [True, False, False]


@pytest.mark.slow
@pytest.mark.usefixtures("frees_models")
def test_a_warrant_is_written_where_nobody_has_said_one():
    row = {"topic": SIDES.claim, "stance": "pro", "key_point_id": "k", "text": REASON}
    rows = pd.DataFrame([row | {"arg_id": None, "proposed": None}])
    models = warrant_models(load_settings(None, {"write_warrants": True}))
    [found] = group_warrants(rows, models, Worker()).itertuples()
    assert (found.warrant_wording, found.warrant_score > 0.5) == (WRITTEN, True)
    assert found.warrant != REASON
