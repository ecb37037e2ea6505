"""The program as it is really started: by spark-submit, and from an installed package."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from conftest import BIN, ENVIRONMENT, EXAMPLES, STORED, assert_same_summary, run

ROOT, UV = EXAMPLES.parent, BIN / "uv"


@pytest.mark.slow
def test_the_warrants_job_repeats_a_stored_model_s_scores(tmp_path):
    submit = [BIN / "spark-submit", "--properties-file", ROOT / "conf" / "local.properties"]
    rows, flags = STORED / "model-1-scores.csv", ["--model", STORED / "model-1", "--out", "out"]
    run(*submit, ROOT / "jobs" / "warrants.py", rows, *flags, cwd=tmp_path)
    scores = pd.read_parquet(tmp_path / "out" / "ranking").sort_values("line")["score"]
    assert list(scores) == pytest.approx(list(pd.read_csv(rows)["score"]), abs=1e-4)


@pytest.mark.nightly
def test_the_match_job_runs_with_the_local_properties(phones, tmp_path):
    submit = [BIN / "spark-submit", "--properties-file", ROOT / "conf" / "local.properties"]
    flags = ["--key-points", EXAMPLES / "key_points.csv", "--out", "out", "--profile", "fast"]
    run(*submit, ROOT / "jobs" / "match.py", phones, *flags, cwd=tmp_path)
    assert len(json.loads((tmp_path / "out" / "predictions.json").read_text())) == 66


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(UV, "build", "--wheel", "--out-dir", folder, ROOT, cwd=folder)
    [file] = folder.glob("*.whl")
    return file


@pytest.mark.slow
def test_an_install_from_git_has_every_file_of_the_wheel(wheel, tmp_path):
    install = [UV, "pip", "install", "--python", sys.executable, "--no-deps", "--target", "."]
    run(*install, f"git+{ROOT.as_uri()}", cwd=tmp_path)
    with zipfile.ZipFile(wheel) as packed:
        files = [file for file in packed.infolist() if file.filename.startswith("kpa_spark/")]
    assert [file.filename for file in files if not (tmp_path / file.filename).is_file()] == []
    weights = {f.filename: f.file_size for f in files if f.filename.endswith(".safetensors")}
    assert weights == {name: (tmp_path / name).stat().st_size for name in weights} != {}


@pytest.mark.slow
def test_an_installed_package_runs_with_its_shipped_weights(wheel, phones, phones_run, tmp_path):
    run(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pins = ["--constraint", ROOT / "constraints.txt"]
    install = [UV, "pip", "install", "--python", "env/bin/python", *pins, wheel]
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


def test_a_platform_s_own_pyspark_is_not_replaced():
    listed = run(BIN / "python", ROOT / "scripts/requirements.py", cwd=ROOT).stdout
    assert "torch" in listed
    assert "spark" not in listed
