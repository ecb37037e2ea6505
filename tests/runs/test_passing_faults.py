"""Faults that are no fault of the input: the run exits 1, keeps its stages, and goes on."""

import hashlib
import json
import shutil
import subprocess
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from conftest import BIN, ENVIRONMENT, assert_same_summary
from servers import serving

import kpa_spark
from kpa_spark.config import Settings
from kpa_spark.errors import InputError, PathError, ServerError, errors_from_executors
from kpa_spark.models import network
from kpa_spark.models.folder import open_model
from kpa_spark.models.runtime import int8
from kpa_spark.models.runtime.device import Device, cuda_index
from kpa_spark.models.runtime.hub import PINNED, fetch_base
from kpa_spark.runs.folder import RunFolder
from kpa_spark.spark import session, worker
from kpa_spark.warrants import secovarc


def out_of_memory(*_):
    raise torch.OutOfMemoryError("CUDA out of memory")


def test_a_full_gpu_is_no_fault_of_the_weights(monkeypatch):
    monkeypatch.setattr(secovarc, "merge", out_of_memory)
    with pytest.raises(torch.OutOfMemoryError):
        secovarc.Secovarc.load(open_model("secovarc"), Device())
    with pytest.raises(torch.OutOfMemoryError), network._fitting(open_model("encoder")):
        out_of_memory()
    with pytest.raises(torch.OutOfMemoryError):
        int8.quantise(out_of_memory, None)


def test_a_busy_store_is_no_fault_of_the_file():
    trace = (
        "Encountered error while reading file s3a://b/in.csv. Caused by: "
        "org.apache.hadoop.fs.s3a.AWSServiceThrottledException (Status Code: 503)"
    )
    with pytest.raises(ServerError, match="stages are kept"), errors_from_executors():
        raise RuntimeError(trace)


def test_a_stage_that_is_cut_short_is_made_again(spark, store, tmp_path):
    store("numbers", spark.range(100, numPartitions=1))
    [part] = (tmp_path / "store").rglob("part-*.parquet")
    part.write_bytes(part.read_bytes()[:100])
    assert store("numbers", spark.range(100)).count() == 100
    assert store.reused == 0


def test_stages_outlive_a_lapse_of_rights(spark, tmp_path):
    with pytest.raises(PathError), RunFolder(spark, str(tmp_path)) as folder:  # noqa: PT012
        folder.begin("f")
        folder.store("numbers", spark.range(3))
        raise PathError("Access denied")
    assert list(tmp_path.rglob("part-*.parquet"))


@pytest.mark.parametrize("name", ["part-mine.parquet", "_notes.txt"])
def test_overwriting_deletes_only_what_the_manifest_lists(spark, phones_run, tmp_path, name):
    out = shutil.copytree(phones_run, tmp_path / "run")
    (out / "matches" / name).write_text("mine")
    with RunFolder(spark, str(out), True) as folder, pytest.raises(InputError, match="in the way"):
        folder.begin("other")


def test_a_gpu_that_torch_cannot_use_is_not_passed_over_in_silence(spark, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(worker, "on_each_slot", lambda _, task: [task()])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    worker.Worker.of(spark, Settings()).settled(spark, [])
    assert "580 or later" in caplog.text


def test_a_local_run_takes_the_first_card_that_is_listed(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,0")
    assert cuda_index(worker.Worker().gpu([], True), "1,0") == 0


def test_spark_4_0_0_has_a_jar_of_its_own(monkeypatch):
    monkeypatch.setattr(session.pyspark, "__version__", "4.0.0")
    assert ":spark-nlp-spark400_2.13:" in session.spark_nlp_coordinate()


def test_spark_connect_is_refused_by_name():
    def of_connect(kind, **parts):
        return type(kind, (SimpleNamespace,), {"__module__": "pyspark.sql.connect.x"})(**parts)

    with pytest.raises(InputError, match="Spark Connect"):
        kpa_spark.summarize(of_connect("DataFrame", sparkSession=of_connect("SparkSession")))


@pytest.mark.slow
def test_a_hub_that_is_busy_costs_a_retry_and_no_stage(spark, phones, tmp_path):
    """The stance model is the one that is fetched in mid-run."""
    base = open_model("stance").base
    real, is_busy = fetch_base(base), [True]
    files = {
        name: (real / name).read_bytes()
        for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
    }

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            listed = [{"type": "file", "path": n, "size": len(files[n]), "oid": n} for n in files]
            model = {"id": base, "sha": PINNED[base], "siblings": [{"rfilename": n} for n in files]}
            other = json.dumps(listed if "/tree/" in self.path else model).encode()
            content = b"" if is_busy else files.get(self.path.rpartition("/")[2], other)
            self.send_response(429 if is_busy else 200)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("X-Repo-Commit", PINNED[base])
            self.send_header("Retry-After", "0")
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    (cache := tmp_path / "cache").mkdir()
    encoder = fetch_base(open_model("encoder").base).parents[1]
    (cache / encoder.name).symlink_to(encoder)

    def summarize(out):
        command = [BIN / "kpa", "summarize", tmp_path / "in.csv", "--profile", "fast", "--out", out]
        environment = ENVIRONMENT | {"HF_ENDPOINT": url, "HF_HUB_CACHE": str(cache)}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    (tmp_path / "in.csv").write_text(phones.read_text().replace("stance", "side", 1))
    with serving(Hub) as url:
        failed = summarize(tmp_path / "out")
        assert (failed.returncode, "Traceback" in failed.stderr) == (1, False), failed.stderr
        is_busy.clear()
        assert (done := summarize(tmp_path / "out")).returncode == 0, done.stderr
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert manifest["reused_stages"] == ["sentences", "duplicates", "stance"]
    clean = kpa_spark.summarize(
        pd.read_csv(tmp_path / "in.csv"), profile="fast", out=tmp_path / "c"
    )
    assert_same_summary(tmp_path / "out", tmp_path / "c")
    assert clean.manifest["counts"] == manifest["counts"]
