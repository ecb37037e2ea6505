"""The program as it is really started: by spark-submit, and from an installed package."""

import json
import subprocess
import sys
import zipfile
from importlib import metadata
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


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The programs of an environment that has the wheel, and no extra."""
    folder = tmp_path_factory.mktemp("installed")
    run(UV, "venv", "--python", sys.executable, "env", cwd=folder)
    pins = ["--constraint", ROOT / "constraints.txt"]
    pins += ["--torch-backend", "cpu"] * metadata.version("torch").endswith("+cpu")
    install = [UV, "pip", "install", "--python", "env/bin/python", *pins, wheel]
    # `make setup` has cached it all. Online, uv may build PySpark again and keep another 2 GB.
    if subprocess.run([*install, "--offline"], cwd=folder, env=ENVIRONMENT).returncode:
        run(*install, cwd=folder)
    return folder / "env/bin"


@pytest.mark.slow
def test_an_installed_wheel_runs_and_names_an_extra_it_lacks(
    installed, phones, phones_run, tmp_path
):
    done = run(installed / "kpa", "summarize", phones, "--out", "out", cwd=tmp_path)

    assert_same_summary(tmp_path / "out", phones_run)
    assert all(line.startswith("[") for line in done.stderr.splitlines()), done.stderr
    done = subprocess.run([installed / "kpa", "review", tmp_path / "out"], capture_output=True)
    assert (done.returncode, b"'kpa-spark[review]'" in done.stderr) == (2, True)


@pytest.mark.slow
def test_an_install_from_git_has_every_file_and_runs(wheel, installed, phones, tmp_path):
    python, target = installed / "python", tmp_path / "from-git"
    install = [UV, "pip", "install", "--python", python, "--no-deps", "--target", target]
    run(*install, f"git+{ROOT.as_uri()}", cwd=tmp_path)
    with zipfile.ZipFile(wheel) as packed:
        files = [file for file in packed.infolist() if file.filename.startswith("kpa_spark/")]
    assert [file.filename for file in files if not (target / file.filename).is_file()] == []

    job = [installed / "kpa", "summarize", phones, "--profile", "fast", "--out", "out"]
    run("env", f"PYTHONPATH={target}", *job, cwd=tmp_path)
    where = [python, "-c", "import kpa_spark; print(kpa_spark.__file__)"]
    assert run("env", f"PYTHONPATH={target}", *where, cwd=tmp_path).stdout.startswith(str(target))
    assert len(pd.read_csv(tmp_path / "out" / "summary.csv")) >= 6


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
