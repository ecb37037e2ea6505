import csv
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import settings

from kpa_spark.cli import main
from kpa_spark.config import Text
from kpa_spark.models.runtime.device import bf16_is_fast
from kpa_spark.runs.run import Run
from kpa_spark.spark.files import shown
from kpa_spark.spark.session import spark_session

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parents[1] / "examples"
STORED = Path(__file__).parent / "stored"
BIN = Path(sys.executable).parent
# In bf16 a vector depends a little on its batch, which can tip so many pairs at a threshold.
TIPPED = 2 * bf16_is_fast()
# Not the variables that this process's own Spark session sets.
ENVIRONMENT = {name: value for name, value in os.environ.items() if "SPARK" not in name}


@pytest.fixture(autouse=True, scope="session")
def no_row_is_lost():
    """Checks every run that any test makes in this process."""
    manifest = Run.manifest

    def checked(run):
        assert run.counts["rows_read"] == run.counts["rows_kept"] + run.counts["rows_rejected"]
        assert (
            pq.read_table(f"{shown(run.folder.new)}/rejects").num_rows
            == run.counts["rows_rejected"]
        )
        return manifest(run)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Run, "manifest", checked)
        yield


@pytest.fixture(scope="session")
def spark():
    jar = os.environ.get("KPA_SPARK_NLP_JAR")
    with spark_session(Text(backend="spark-nlp", spark_nlp_jar=jar) if jar else None) as session:
        yield session


@pytest.fixture
def kpa(spark, capsys):
    """Runs the command on the shared session. Gives its exit status, output and messages."""

    def command(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return command


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("KPA_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("KPA_DATA does not name the folder of public data")
    return Path(folder)


@pytest.fixture(scope="session")
def phones(tmp_path_factory):
    """The example's arguments on one topic."""
    rows = [row for row in read_csv(EXAMPLES / "arguments.csv") if "phone" in row["arg_id"]]
    return write_csv(tmp_path_factory.mktemp("input") / "phones.csv", rows)


@pytest.fixture(scope="session")
def phones_run(spark, phones, tmp_path_factory):
    """Their summary with the default settings and warrants. Tests only read it."""
    out = tmp_path_factory.mktemp("runs") / "phones"
    flags = ["--out", str(out), "--track2", "--warrants", str(EXAMPLES / "warrants.csv")]
    assert main(["summarize", str(phones), *flags]) == 0
    return out


def run(*command, cwd):
    done = subprocess.run(
        [str(part) for part in command], cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def assert_same_summary(out, local):
    ours, theirs = (pd.read_csv(folder / "summary.csv").iloc[:, :7] for folder in (out, local))
    pd.testing.assert_frame_equal(ours, theirs)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
