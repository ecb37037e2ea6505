"""Pruning, the cascade and the blend."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import STORED, table

from kpa_spark.config import Matching, Settings
from kpa_spark.matching.blend import Blend, log_odds
from kpa_spark.matching.cascade import Points, final_scores, in_doubt, pruned_pairs
from kpa_spark.matching.local import GroupMatcher, match_texts
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.matching.prune import prune
from kpa_spark.matching.signals import Texts
from kpa_spark.models.roles import Roles
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.prepare.text.splitting import split
from kpa_spark.runs.store import Stored
from kpa_spark.schema import KeyPoint
from kpa_spark.spark.worker import Worker, pack

QUESTION = "What do you think of the town centre?"
VECTORS, WORDINGS = np.array([[1, 0], [0.6, 0.8], [0, 1]]), ["buses", "trams", "parks"]
PLAIN = replace(
    open_matcher("encoder"),
    pruning=Blend(-4, {"cosine": 8, "overlap": 1}),
    prune_below=0.1,
    roles=Roles(),
)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"top_k": 1}, [0]),
        ({"top_k": 2}, [0, 1]),
        ({"top_k": 3}, [0, 1]),
        ({"pruning": "overlap", "top_k": 3}, [2]),
        ({"pruning": "none"}, [0, 1, 2]),
    ],
)
def test_pruning(settings, kept):
    points = Points(False, np.arange(3), np.array(WORDINGS), Texts.of(WORDINGS), VECTORS)
    pairs = pruned_pairs(Texts.of(["parks"]), VECTORS[:1], points, PLAIN, Matching(**settings))
    assert list(pairs["column"]) == kept


def test_key_points_that_are_too_many_to_broadcast_give_the_same_pairs(spark, store, monkeypatch):
    """Groups are cut into pieces, and batches end within their key points and their sentences."""
    ids, topics = list("1234567"), spark.createDataFrame([("t",), ("u",)], "topic string")
    vectors = pack(VECTORS[[0, 1, 2] * 2 + [0]])
    encoded = table(spark, sentence_id=ids, sentence=ids, stems=[["park"]] * 7, vector=vectors)
    named = dict.fromkeys(["key_point_id", "key_point", "prompt"], WORDINGS)
    points = table(spark, **named, vector=pack(VECTORS), sentences=7)
    encoded, points = (own.drop("topic").crossJoin(topics) for own in (encoded, points))
    monkeypatch.setattr("kpa_spark.matching.prune.ROWS_PER_TASK", 3)
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 2)
    found = []
    for store.stage, count in (("broadcast", 6), ("shuffle", 10**9)):
        stored = Stored(points, {"rows": count, "pairs": 10**9})
        pairs = prune(encoded, stored, TextBackend(), PLAIN, Matching(), store).table
        found.append(sorted((p.sentence_id, p.key_point_id, p.score) for p in pairs.collect()))
    spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")
    assert found[0] == found[1]
    assert len(found[0]) == 2 * 16


def pair(chance, **signals):
    return {name: np.array([v]) for name, v in {"cheap": log_odds(chance), **signals}.items()}


@pytest.mark.parametrize(
    ("chance", "threshold", "doubted"),
    [(0.95, 0.45, False), (0.8, 0.45, True), (0.2, 0.45, False), (0.2, 0.25, True)],
)
def test_only_pairs_near_the_threshold_are_in_doubt(chance, threshold, doubted):
    matcher = replace(open_matcher("roberta"), band=(-1, 2))
    plain, denied = pair(chance, denial=0), pair(chance, denial=0.2)
    cascade = Matching(cascade=True, threshold=threshold)
    assert in_doubt(plain, True, matcher, cascade) == doubted
    assert in_doubt(denied, True, matcher, cascade) == (doubted or chance > threshold)
    assert in_doubt(plain, True, matcher, Matching(cascade=False))
    assert not in_doubt(plain, True, PLAIN, Matching(cascade=False))


@pytest.mark.parametrize(
    ("chance", "is_best", "doubted"), [(0.95, True, False), (0.8, True, True), (0.8, False, False)]
)
def test_a_matcher_of_format_1_keeps_its_cascade(chance, is_best, doubted):
    own = pair(chance, cosine=0.5, runner_up=0.4 if is_best else 0.6)
    matcher = open_matcher(str(STORED / "matcher-1"))
    assert in_doubt(own, True, matcher, Matching(cascade=True)) == doubted
    assert in_doubt(own, False, matcher, Matching(cascade=True))


def test_a_pair_without_a_logit_keeps_the_encoder_s_score():
    matcher = replace(open_matcher("roberta"), blend=Blend(0, {"logit": 1}))
    scores = final_scores({"score": [0.3, 0.3]}, np.array([log_odds(0.9), np.nan]), matcher)
    assert list(scores) == [0.9, 0.3]


@pytest.mark.parametrize("name", ["encoder", "roberta"])
@pytest.mark.parametrize(
    ("point", "makes", "does_not"),
    [
        ("Parking is a problem", "Parking is a nightmare here.", "Parking is not a problem."),
        ("Parking is not a problem", "Parking isn't an issue.", "Parking is a problem."),
        ("The lifts are reliable", "The lifts always work.", "The lifts are not reliable."),
        ("Shops should open later", "Let the shops open later.", "Shops should not open later."),
        ("Rents are too high", "Hi rents are too high", "> Rents are too high\nNonsense."),
        ("Rents are too high", "My rent is huge.", "They claim that rents are too high."),
    ],
)
def test_a_denied_or_reported_view_is_no_match(name, point, makes, does_not):
    matcher = GroupMatcher.load(Worker("cpu", "full"), QUESTION, False, open_matcher(name))
    texts = [[found.sentence for found in split(text)] for text in (makes, does_not)]
    points, settings = [KeyPoint(QUESTION, "", "k", point)], Settings().resolved(False).matching
    assert list(map(len, match_texts(texts, points, matcher, settings))) == [1, 0]
