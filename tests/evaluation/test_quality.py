"""The quality gate: a worse summary of real text fails. `docs/quality.md` has the whole figures."""

import json
import shutil

import pandas as pd
import pytest
from conftest import write_csv
from safetensors.numpy import save_file

from kpa_spark.config import load_settings
from kpa_spark.evaluation.coded import coding_scores, summary_scores
from kpa_spark.evaluation.runs import measure_sets
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.models.folder import WEIGHTS_FILE, open_model

# A little under what was measured, since rounding differs between CPUs.
FLOORS = {
    "fast": {"coding_f1": 0.575, "summary_f1": 0.465},
    "balanced": {"coding_f1": 0.585, "summary_f1": 0.47},
}
ARGUMENTS_PER_GROUP = 50


@pytest.fixture(scope="module")
def sets(spark, data):
    """The first arguments of every group of the four dev sets."""
    slices = {}
    for name in ("forums", "surveys", "patients", "debates"):
        pairs = read_labelled_pairs(spark, str(data / "coded" / f"dev-{name}"), "dev")
        first = (
            pairs.drop_duplicates("arg_id").groupby(["topic", "stance"]).head(ARGUMENTS_PER_GROUP)
        )
        slices[name] = pairs[pairs["arg_id"].isin(first["arg_id"])]
    return slices


def below(floors, spark, sets, **settings):
    means = measure_sets(spark, sets, load_settings(None, settings)).mean()
    return {name: means[name] for name, floor in floors.items() if means[name] < floor}


@pytest.mark.parametrize(
    "profile",
    [
        pytest.param("balanced", marks=pytest.mark.slow),
        pytest.param("fast", marks=pytest.mark.nightly),
    ],
)
def test_quality_stays_above_its_floors(spark, sets, profile):
    assert below(FLOORS[profile], spark, sets, profile=profile) == {}


@pytest.mark.nightly
def test_the_untuned_encoder_fails_the_gate(spark, sets, tmp_path):
    shutil.copytree(open_model("encoder").path, tmp_path, dirs_exist_ok=True)
    save_file({}, tmp_path / WEIGHTS_FILE)
    assert below(FLOORS["fast"], spark, sets, matcher=str(tmp_path)).keys() == FLOORS["fast"].keys()


LABELS = pd.DataFrame(
    [
        *[("one", arg, "x", label) for arg, label in zip("abcd", [1, 1, 0, None], strict=True)],
        *[("one", arg, "y", label) for arg, label in zip("abcd", [0, 0, 1, 0], strict=True)],
        ("two", "e", "z", 1),
    ],
    columns=["topic", "arg_id", "key_point_id", "label"],
).assign(stance="")


def matches(*pairs):
    return pd.DataFrame(map(tuple, pairs), columns=["arg_id", "key_point_id"])


def test_coding_by_hand():
    found = coding_scores(LABELS, matches("ax", "dx", "ay", "by", "cy", "ez"))
    expected = {"coding_f1": 4 / 7, "precision": 1 / 2, "recall": 2 / 3, "count_error": 3 / 3}
    perfect = {"coding_f1": 1, "precision": 1, "recall": 1, "count_error": 0}
    assert found == pytest.approx({name: (expected[name] + perfect[name]) / 2 for name in perfect})


def test_a_repeat_and_a_missed_group_lower_the_summary_s_score():
    found = summary_scores(LABELS, matches("ap", "bp", "aq", "bq", "cr"))
    assert found["summary_f1"] == pytest.approx((2 * 3 / (3 + 5) + 0) / 2)
    assert found["points_per_true_point"] == pytest.approx((3 / 2 + 0) / 2)


def test_a_finished_run_is_measured_against_a_coded_set(kpa, phones, phones_run, tmp_path):
    """Coders who agree with the run in everything give it full marks."""
    found = pd.read_parquet(phones_run / "matches")[["arg_id", "key_point_id"]]
    shutil.copy(phones, tmp_path / "arguments.csv")
    points = pd.read_csv(phones_run / "key_points.csv")
    for prefix, figure in (("", "coding_f1"), ("coders-", "summary_f1")):
        for name, table in (("key_points", points), ("labels", found.assign(label=1))):
            own = table.assign(key_point_id=prefix + table["key_point_id"])
            write_csv(tmp_path / f"{name}.csv", own.to_dict("records"))
        status, out, _ = kpa("evaluate", "coded", tmp_path, phones_run, "--json")
        assert (status, json.loads(out)[figure]) == (0, 1)
