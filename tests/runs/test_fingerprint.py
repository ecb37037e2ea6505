"""Work is only reused between runs that agree in code, weights, base models and precision."""

import json

import pytest
from pyspark.sql import functions as F

from kpa_spark.inputs.previous import Previous
from kpa_spark.models.runtime.hub import PINNED
from kpa_spark.runs.chunks import apply_model
from kpa_spark.runs.fingerprint import code_digest, digest
from kpa_spark.spark.worker import model_udf

IDENTITY = ["version", "code", "command", "settings", "inputs", "models"]


@pytest.fixture
def manifest(phones_run):
    return json.loads((phones_run / "manifest.json").read_text())


def test_the_fingerprint_covers_the_code_and_each_model_as_it_ran(manifest):
    # A stopped run may go on with another server.
    del manifest["settings"]["llm"]["llm_url"], manifest["settings"]["llm"]["llm_timeout"]
    assert manifest["fingerprint"] == digest({name: manifest[name] for name in IDENTITY})
    assert manifest["code"] == code_digest()
    for model in manifest["models"].values():
        assert model["revision"] == PINNED[model["base"]]
        assert model["precision"] in ("float32", "bfloat16", "float16", "int8")


def test_any_change_to_the_source_changes_the_code_s_digest(tmp_path):
    (file := tmp_path / "step" / "a.py").parent.mkdir()
    digests = set()
    for source in ("limit = 1", "limit = 2"):
        file.write_text(source)
        digests.add(code_digest.__wrapped__(tmp_path))
    assert len(digests) == 2


@pytest.mark.parametrize("entry", ["revision", "precision", "fingerprint"])
def test_another_model_s_outputs_are_not_reused(spark, phones_run, manifest, entry, caplog):
    previous = Previous(spark, str(phones_run))
    manifest["models"]["encoder"]["name"] = "moved"
    assert previous.outputs(manifest).keys() == {"encoder", "cross-encoder"}
    manifest["models"]["cross-encoder"][entry] = "another"
    assert previous.outputs(manifest).keys() == {"encoder"}
    assert "no results of this cross-encoder" in caplog.text
    assert previous.outputs(manifest | {"code": "another"}) == {}


def test_a_model_reads_each_new_row_once_and_no_known_one(spark, store):
    calls, rows = spark.sparkContext.accumulator(0), spark.range(9)
    known = spark.range(3).withColumn("twice", F.col("id") * 2)
    twice = model_udf(lambda ids: calls.add(len(ids)) or 2 * ids, "long")("id").alias("twice")
    done, read = apply_model("rows", rows, 9, "id", twice, store, 100, known, chunk_limit=4)
    assert sorted(row.twice for row in done.where("twice > 0").collect()) == [*range(2, 18, 2)]
    assert read == calls.value == 6
