"""What was released keeps working. `stored/README.md` lists the fixtures."""

import shutil

import pandas as pd
import pytest
import surface
from conftest import STORED
from pyspark.ml import PipelineModel

import kpa_spark

RELEASED = set((STORED / "surface-1.txt").read_text().splitlines())
FROM_RUNS = {line for line in RELEASED if line.startswith(("summary: ", "warrants: ", "id "))}


def test_no_released_name_argument_command_flag_or_setting_is_gone():
    assert RELEASED - FROM_RUNS - set(surface.of_code()) == set()


def test_a_removal_is_noticed(monkeypatch):
    monkeypatch.delattr("kpa_spark.result.Result.unmatched")
    assert RELEASED - FROM_RUNS - set(surface.of_code()) == {"python Result.unmatched"}


def test_no_released_file_column_or_id_formula_is_gone(spark, tmp_path):
    assert len(FROM_RUNS) > 100
    assert FROM_RUNS - set(surface.of_runs(tmp_path, STORED / "model-1")) == set()


def test_a_stored_warrants_run_opens_whole(spark, tmp_path):
    result = kpa_spark.load(shutil.copytree(STORED / "warrants-run-1", tmp_path / "run"))
    assert isinstance(result, kpa_spark.WarrantResult)
    [choice], [ranked] = result.choices.collect(), result.ranking.collect()
    assert choice.choice == int(choice.score1 > choice.score0)
    assert (ranked.warrant, ranked.rank) == ("harm is bad", 1)
    assert result.rejects.count() == result.manifest["counts"]["rows_rejected"] == 1
    assert "harm is bad" in result.save(tmp_path / "copy")._repr_html_()


def test_a_stored_pipeline_loads_and_matches(spark):
    texts = ["The rent is far too high.", "We need more frequent buses.", "Plant some trees."]
    rows = spark.createDataFrame([(text,) for text in texts], ["comment"])
    found = PipelineModel.load(str(STORED / "pipeline-1")).transform(rows).collect()
    assert [[match.key_point_id for match in row.points] for row in found] == [
        ["rent"],
        ["bus"],
        [],
    ]


def test_a_stored_matcher_gives_the_scores_that_it_gave(spark):
    """Its blend needs the encoder that was shipped then, tuned with sides and untuned without."""
    expected = pd.read_csv(STORED / "matcher-1-scores.csv", keep_default_na=False)
    arguments = expected[["arg_id", "text", "topic", "stance"]].drop_duplicates()
    points = expected[["key_point_id", "key_point"]].drop_duplicates()

    result = kpa_spark.match(arguments, points, matcher=str(STORED / "matcher-1"), precision="full")

    scores = pd.read_parquet(f"{result.path}/predictions").sort_values(["arg_id", "key_point_id"])
    assert list(scores["key_point_id"]) == list(expected["key_point_id"])
    assert list(scores["score"]) == pytest.approx(list(expected["score"]), abs=5e-4)
