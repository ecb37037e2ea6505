"""Results, the Transformer, and what earlier releases stored."""

import shutil

import pandas as pd
import pytest
from conftest import STORED, TIPPED
from pyspark.ml import Pipeline, PipelineModel

import kpa_spark
from kpa_spark.warrants.scorer import open_scorer


@pytest.mark.slow
def test_a_pandas_table_of_mixed_types_is_read_and_the_session_left_as_it_was(spark, tmp_path):
    before = spark.conf.getAll
    table = pd.DataFrame(
        {"Text": ["Rent is too high", None, 7], "id": [1, 2, None], 3: [[], {}, 0]}
    )
    points = pd.DataFrame({"key_point": ["Rents are high"]})

    result = kpa_spark.match(table, points, profile="fast").save(tmp_path / "kept")

    assert spark.conf.getAll == before
    loaded = kpa_spark.load(tmp_path / "kept")
    assert loaded.manifest == result.manifest
    assert [row.arg_id for row in loaded.matches.collect()] == ["1"]
    assert [(row.line, row.reason) for row in loaded.rejects.collect()] == [(2, "empty text")]
    assert "Rents are high" in loaded._repr_html_()
    assert (tmp_path / "kept" / "report.html").is_file()


@pytest.mark.slow
def test_a_saved_pipeline_matches_as_a_run_does(spark, phones, phones_run, tmp_path):
    rows = spark.createDataFrame(pd.read_csv(phones))
    columns = {"inputCol": "argument", "topicCol": "topic", "stanceCol": "stance"}
    matcher = kpa_spark.KeyPointMatcher(phones_run / "summary.csv", **columns)
    Pipeline(stages=[matcher]).fit(rows).save(str(tmp_path / "pipeline"))

    found = PipelineModel.load(str(tmp_path / "pipeline")).transform(rows).collect()

    assert len(found) == 66
    ours = {(row.arg_id, match.key_point_id): match.score for row in found for match in row.matches}
    theirs = pd.read_parquet(phones_run / "matches").set_index(["arg_id", "key_point_id"])["score"]
    gaps = (pd.Series(ours) - theirs.rename_axis([None, None])).abs()
    assert (~(gaps < 0.02)).sum() <= TIPPED < len(gaps)


@pytest.mark.slow
def test_a_run_of_format_1_opens_whole_and_can_be_gone_on_from(kpa, tmp_path):
    folder = shutil.copytree(STORED / "run-1", tmp_path / "run")
    result = kpa_spark.load(folder)
    counts = result.manifest["counts"]
    assert result.manifest["format_version"] == 1
    assert sum(row["count"] for row in result.summary.collect()) == result.matches.count() > 0
    assert result.arguments.count() == counts["rows_kept"]
    assert result.rejects.count() == counts["rows_rejected"] == 1
    assert result.unmatched.count() == counts["rows_kept"] - counts["arguments_matched"]
    assert kpa("report", folder)[0] == 0
    later = kpa_spark.summarize(result.arguments, previous=result, profile="fast")
    assert later.manifest["counts"]["arguments_new"] == 0
    now, before = ({row.key_point_id for row in run.summary.collect()} for run in (later, result))
    assert now == before


@pytest.mark.slow
def test_a_model_of_format_1_gives_the_scores_that_it_gave(spark):
    assert open_scorer(str(STORED / "model-1")).spec["format_version"] == 1
    expected = pd.read_csv(STORED / "model-1-scores.csv")
    result = kpa_spark.score_warrants(expected, model=STORED / "model-1")
    scores = [row.score for row in result.ranking.orderBy("line").collect()]
    assert scores == pytest.approx(list(expected["score"]), abs=1e-4)
    assert expected["warrant"][0] in kpa_spark.load(result.path)._repr_html_()
