import json

import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES, read_csv, write_csv
from memory import assert_one_worker_a_slot

from kpa_spark.config import load_settings
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import choose_matcher
from kpa_spark.matching.signals import Texts
from kpa_spark.matching.students import LEAST_AGREEMENT, Teacher
from kpa_spark.models.student import Student
from kpa_spark.schema import KeyPoint
from kpa_spark.spark.worker import Worker, pack

FULL = Worker("cpu", "full")
POINTS = ["Buses are late", "Rents are too high", "Parks are dirty"]
SAID = [
    f"{opening}{complaint}{ending}"
    for opening in ("", "Honestly, ", "We all know that ", "As I said, ", "Sadly ", "It seems ")
    for complaint in (
        "the bus never comes on time",
        "I wait ages for a bus",
        "rent eats my whole wage",
        "flats cost too much to rent",
        "the park is full of litter",
        "nobody cleans the parks",
        "the library shuts early",
    )
    for ending in (".", " here.", " these days.", " in my area.", " again.", ", I fear.", " now.")
]


def taught(shuffled=False):
    matcher, settings = choose_matcher(load_settings(None, {"profile": "fast"}))
    group = GroupMatcher.load(FULL, "", False, matcher)
    points = group.points([KeyPoint("", "", text, text) for text in POINTS])
    rng, vectors = np.random.default_rng(0), group.vectors(SAID)
    encoded = pd.DataFrame({"sentence": SAID, "stems": Texts.of(SAID).stems})
    encoded["sentence_id"], encoded["vector"] = rng.permutation(len(SAID)), pack(vectors)
    if shuffled:
        # Only the sentences that set the margin keep their vectors and can be learned.
        checked = encoded["sentence_id"] // (len(SAID) // 8) == 1
        encoded.loc[checked, "vector"] = rng.permutation(encoded["vector"][checked])
    teacher = Teacher(matcher, settings, FULL, "")
    return teacher, points, vectors, teacher.taught(encoded, points)


def test_the_encoder_reads_only_what_a_good_student_doubts():
    teacher, points, true, row = taught()
    assert row["agreement"] >= LEAST_AGREEMENT
    student = Student.unpacked(teacher.matcher.encoder.base, row["student"])
    for margin, least, most in ((row["margin"], 0, len(SAID) / 2), (np.inf, len(SAID), len(SAID))):
        vectors, read = teacher.vectors(student, margin, "", Texts.of(SAID), points)
        assert least <= read == ((vectors * true).sum(axis=1) > 0.9999).sum() <= most


def test_a_student_that_fails_its_check_is_not_used():
    teacher, points, true, row = taught(shuffled=True)
    assert row["agreement"] < LEAST_AGREEMENT
    assert row["student"] is None
    vectors, read = teacher.vectors(None, row["margin"], "", Texts.of(SAID), points)
    assert read == len(SAID)
    assert vectors == pytest.approx(true, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "mode"),
    [({}, "auto"), ({"profile": "fast"}, "auto"), ({"cascade": False}, "never")],
)
def test_no_student_is_fitted_where_a_cross_encoder_reads_every_pair(options, mode):
    assert choose_matcher(load_settings(None, options))[1].matching.student == mode


@pytest.mark.slow
@pytest.mark.usefixtures("frees_models")
def test_a_run_with_students_agrees_with_one_without(spark, kpa, tmp_path):
    small = [
        {"text": row["argument"], "topic": "Small"}
        for row in read_csv(EXAMPLES / "arguments.csv")[:5]
    ]
    texts = write_csv(
        tmp_path / "in.csv", [{"text": text, "topic": "Town"} for text in SAID] + small
    )
    points = write_csv(tmp_path / "points.csv", [{"key_point": text} for text in POINTS])
    matches, manifests = [], []
    for mode in ("always", "auto"):
        flags = ["--key-points", points, "--profile", "fast", "--student", mode]
        assert kpa("match", texts, *flags, "--out", tmp_path / mode)[0] == 0
        found = pd.read_parquet(tmp_path / mode / "matches")
        matches.append(set(zip(found["arg_id"], found["key_point_id"], strict=True)))
        manifests.append(json.loads((tmp_path / mode / "manifest.json").read_text()))
    assert 2 * len(matches[0] & matches[1]) >= 0.9 * sum(map(len, matches)) > 200
    assert [[(s["topic"], s["used"]) for s in own["students"]] for own in manifests] == [
        [("Town", True)],
        [],
    ]
    forced, plain = (own["counts"] for own in manifests)
    assert forced["sentences_encoded"] < 0.8 * plain["sentences_encoded"]
    assert forced["pairs_possible"] == plain["pairs_possible"]
    assert_one_worker_a_slot(spark)
