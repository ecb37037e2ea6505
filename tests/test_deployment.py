"""The program as it is really started: by spark-submit, and from an installed package."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import BIN, ENVIRONMENT, EXAMPLES, assert_same_summary, run

from kpa_spark.models.warrant_scorer import open_scorer

ROOT = EXAMPLES.parent


@pytest.mark.slow
def test_the_warrants_job_repeats_the_accuracy_that_training_measured(data, tmp_path):
    submit = [BIN / "spark-submit", "--properties-file", ROOT / "conf" / "local.properties"]
    dev = data / "arct" / "dev-full.txt"
    run(*submit, ROOT / "jobs" / "warrants.py", dev, "--out", "out", cwd=tmp_path)
    choices = pd.read_parquet(tmp_path / "out" / "choices")
    trained = open_scorer("secovarc").spec["accuracy"][dev.name]
    assert len(choices) == 316
    assert (choices["choice"] == choices["label"]).mean() == pytest.approx(trained, abs=0.007)


@pytest.mark.slow
def test_the_match_job_runs_with_the_local_properties(phones, tmp_path):
    submit = [BIN / "spark-submit", "--properties-file", ROOT / "conf" / "local.properties"]
    flags = ["--key-points", EXAMPLES / "key_points.csv", "--out", "out", "--profile", "fast"]
    run(*submit, ROOT / "jobs" / "match.py", phones, *flags, cwd=tmp_path)
    assert len(json.loads((tmp_path / "out" / "predictions.json").read_text())) == 66


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_with_its_shipped_weights(source, phones, phones_run, tmp_path):
    uv = BIN / "uv"
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path, ROOT, cwd=tmp_path)
        [package] = tmp_path.glob("*.whl")
    run(uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pins = ["--constraint", ROOT / "constraints.txt"]
    install = [uv, "pip", "install", "--python", "env/bin/python", *pins, package]
    # `make setup` has cached it all. Online, uv may build PySpark again and keep another 2 GB.
    if subprocess.run([*install, "--offline"], cwd=tmp_path, env=ENVIRONMENT).returncode:
        run(*install, cwd=tmp_path)

    done = run(tmp_path / "env/bin/kpa", "summarize", phones, "--out", "out", cwd=tmp_path)

    assert_same_summary(tmp_path / "out", phones_run)
    assert all(line.startswith("[") for line in done.stderr.splitlines()), done.stderr


def test_without_java_the_command_says_how_to_get_it(phones, tmp_path):
    command = [BIN / "kpa", "summarize", phones, "--out", tmp_path / "out"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    if Path(sys.prefix, "jdk").is_dir():
        pytest.skip("this environment has a Java of its own")
    assert done.returncode == 2
    assert "apt-get install openjdk" in done.stderr
