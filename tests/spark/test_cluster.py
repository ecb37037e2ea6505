"""A standalone master with two workers, which have made-up GPUs and cannot reach the hub."""

import contextlib
import json
import shutil
import sys
import tarfile
import time
from pathlib import Path

import pandas as pd
import pyspark
import pytest
from conftest import BIN, ENVIRONMENT, EXAMPLES, assert_same_summary, run
from servers import free_ports, kill, running, wait_for

from kpa_spark.cli import main

pytestmark = pytest.mark.slow
ROOT, HOME = EXAMPLES.parent, Path(pyspark.__file__).parent
GPUS = {"a": "2", "b": "5"}
ON_LOOPBACK = ENVIRONMENT | {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": str(HOME)}
# Several short-lived JVMs share the cores, and would spend much of their time compiling.
QUICK_JAVA = "-XX:TieredStopAtLevel=1"
GPU_JOB = """
import json, os
from pyspark.sql import SparkSession
from kpa_spark.config import Settings
from kpa_spark.spark.worker import Worker

def device(_):
    import torch
    torch.cuda.is_available = lambda: True
    return os.environ["WORKER"], worker.choose_device().name

spark = SparkSession.builder.getOrCreate()
worker = Worker.of(spark, Settings(device="cuda"))
found = spark.sparkContext.parallelize(range(2), 2).barrier().mapPartitions(lambda p: [device(p)])
print(json.dumps(dict(found.collect())))
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, (port, *pages) = tmp_path_factory.mktemp("cluster"), free_ports(4)
    (conf := folder / "spark.properties").write_text(
        "spark.master.rest.enabled false\nspark.worker.resource.gpu.amount 1\n"
        f"spark.worker.resource.gpu.discoveryScript {ROOT}/conf/find-gpus.sh\n"
    )

    def daemon(name, *flags):
        common = ["--host", "127.0.0.1", "--webui-port", pages.pop(), "--properties-file", conf]
        return [HOME / "bin/spark-class", f"org.apache.spark.deploy.{name}", *common, *flags]

    url, workers = f"spark://127.0.0.1:{port}", []
    with contextlib.ExitStack() as stack:
        master = daemon("master.Master", "--port", port)
        master = stack.enter_context(running(master, folder / "master.log", env=ON_LOOPBACK))
        wait_for("I have been elected leader", folder / "master.log", master)
        for name, gpu in GPUS.items():
            (own := folder / name).mkdir()
            (own / "nvidia-smi").write_text(f"#!/bin/sh\necho {gpu}\n")
            (own / "nvidia-smi").chmod(0o755)
            offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(own), "HF_HUB_CACHE": str(own)}
            # A killed executor leaves its copy of the models behind.
            scratch = {"JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={own} {QUICK_JAVA}"}
            path = f"{own}:{ENVIRONMENT['PATH']}"
            environment = ON_LOOPBACK | offline | scratch | {"WORKER": name, "PATH": path}
            command = daemon(
                "worker.Worker", "--cores", 1, "--memory", "2g", "--work-dir", own, url
            )
            workers.append(stack.enter_context(running(command, own / "log", env=environment)))
        for name, worker in zip(GPUS, workers, strict=True):
            wait_for("Successfully registered", folder / name / "log", worker)
        yield url, workers
    shutil.rmtree(folder)


def submit(url, kind, **settings):
    small = {
        "executor.cores": 1,
        "task.cpus": 1,
        "executor.memory": "1g",
        "driver.memory": "1g",
        "driver.extraJavaOptions": QUICK_JAVA,
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "pyspark.python": sys.executable,
        "pyspark.driver.python": sys.executable,
        "sql.shuffle.partitions": 4,
        "scheduler.minRegisteredResourcesRatio": 1,
        "cores.max": 2,
        "ui.enabled": "false",
    }
    flags = [part for k, v in (small | settings).items() for part in ("--conf", f"spark.{k}={v}")]
    conf = ["--properties-file", ROOT / "conf" / f"{kind}-cluster.properties"]
    return [BIN / "spark-submit", "--master", url, *conf, *flags]


def test_a_bundle_serves_executors_and_killing_one_changes_nothing(
    cluster, phones, phones_run, tmp_path
):
    url, workers = cluster
    models = ["encoder", "roberta", "form", "writer", "secovarc"]
    assert main(["models", "bundle", *models, "--out", str(tmp_path / "m")]) == 0
    with tarfile.open(archive := tmp_path / "models.tar.gz", "w:gz", compresslevel=0) as packed:
        packed.add(tmp_path / "m", ".")
    job = [ROOT / "jobs/summarize.py", phones, "--out", tmp_path / "out"]
    job += ["--warrants", EXAMPLES / "warrants.csv", "--warrant-checker", "none"]

    with running(
        [*submit(url, "cpu", archives=f"{archive}#models"), *job], tmp_path / "log", env=ENVIRONMENT
    ) as driver:
        wait_for("] select", tmp_path / "log", driver)
        time.sleep(0.7)
        kill(workers[0].children())
        driver.wait(900)

    assert "Lost executor" in (tmp_path / "log").read_text()
    assert driver.returncode == 0, (tmp_path / "log").read_text()[-3000:]
    assert_same_summary(tmp_path / "out", phones_run)
    ours, theirs = (pd.read_csv(out / "summary.csv") for out in (tmp_path / "out", phones_run))
    assert ours["warrant"].notna().any()
    pd.testing.assert_series_equal(ours["warrant"], theirs["warrant"])
    ours, theirs = (
        json.loads((out / "manifest.json").read_text()) for out in (tmp_path / "out", phones_run)
    )
    assert ours["counts"]["pairs_scored"] == theirs["counts"]["pairs_scored"]


def test_an_out_that_executors_do_not_share_is_refused_at_once(cluster, phones, tmp_path):
    # This path is another folder in each process.
    job = [ROOT / "jobs/summarize.py", phones, "--out", "/proc/self/cwd/out"]
    command = [*submit(cluster[0], "cpu", archives=""), *job]
    with running(command, tmp_path / "log", env=ENVIRONMENT, cwd=tmp_path) as driver:
        assert driver.wait(900) == 2
    log = (tmp_path / "log").read_text()
    assert "all executors share" in log
    assert "] read" not in log


def test_each_task_gets_the_gpu_that_its_worker_found(cluster, tmp_path):
    (tmp_path / "job.py").write_text(GPU_JOB)
    done = run(*submit(cluster[0], "gpu", archives=""), tmp_path / "job.py", cwd=ROOT)
    assert json.loads(done.stdout.splitlines()[-1]) == {k: f"cuda:{v}" for k, v in GPUS.items()}


def test_the_gpu_check_needs_no_spark_and_no_model(tmp_path):
    for name in ("pyspark", "pandas", "pydantic", "sentence_transformers"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    script = [sys.executable, ROOT / "scripts/gpu_check.py", "--gpu", "none", "--pairs", 12]
    bare = [f"PYTHONPATH={tmp_path}", f"HF_HOME={tmp_path}", "HF_HUB_OFFLINE=1"]
    assert "The check passed" in run("env", *bare, *script, cwd=tmp_path).stdout
