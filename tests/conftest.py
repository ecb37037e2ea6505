import csv
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import settings

from kpa_spark.cli import main
from kpa_spark.config import Text
from kpa_spark.models.runtime.device import bf16_is_fast
from kpa_spark.runs.run import Run
from kpa_spark.runs.store import Store
from kpa_spark.spark.files import Files, shown
from kpa_spark.spark.session import spark_session

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parents[1] / "examples"
pytest_plugins = ["browsing", "memory"]
STORED = Path(__file__).parent / "stored"
BIN = Path(sys.executable).parent
# In bf16 a vector depends a little on its batch, which can tip so many pairs at a threshold.
TIPPED = 2 * bf16_is_fast()
# Not the variables that this process's own Spark session sets.
ENVIRONMENT = {name: value for name, value in os.environ.items() if "SPARK" not in name}


@pytest.fixture(autouse=True, scope="session")
def no_row_is_lost():
    """Checks the tables of every run that any test publishes in this process against its input."""
    manifest = Run.manifest

    def checked(run):
        def rows(name):
            path = Path(shown(run.folder.new), name)
            return pq.read_table(path).num_rows if path.exists() else 0

        [stored] = Path(shown(run.folder.new)).parent.glob("stages/read/rows/*")
        kept, rejected = sum(map(rows, ("arguments", "choices", "ranking"))), rows("rejects")
        read = pq.read_table(stored).to_pandas()
        # A folder's side files are left out by name, with a warning.
        warned = " ".join(text for text in manifest(run)["warnings"] if "folder's files" in text)
        aside = sum(
            size for f, size in read["file"].value_counts().items() if Path(f).name in warned
        )
        assert kept + rejected + aside == len(read)
        assert (kept, rejected) == (run.counts["rows_kept"], run.counts["rows_rejected"])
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
    flags += ["--warrant-checker", "none"]
    assert main(["summarize", str(phones), *flags]) == 0
    return out


@pytest.fixture
def earlier(phones_run, tmp_path):
    """A finished run that the test must leave as it is."""
    folder = shutil.copytree(phones_run, tmp_path / "earlier")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


@pytest.fixture
def store(spark, tmp_path):
    return Store(Files(spark), f"file:{tmp_path}/store", "attempt")


@contextmanager
def counting_actions(spark):
    """Gives a list that will hold the Spark actions which ran meanwhile, with or without SQL."""
    context, actions, group = spark.sparkContext, [], uuid.uuid4().hex
    queries = spark._jsparkSession.sharedState().statusStore()

    def listed():
        context._jsc.sc().listenerBus().waitUntilEmpty()
        found = queries.executionsList(max(0, queries.executionsCount() - 100), 100)
        return {(q := found.apply(at)).executionId(): q for at in range(found.size())}

    before = listed()
    context.setJobGroup(group, "counted")
    yield actions
    context.setLocalProperty("spark.jobGroup.id", None)
    actions += [query for number, query in listed().items() if number not in before]
    in_sql = {int(job) for query in actions for job in query.jobs().keys().mkString(" ").split()}
    actions += set(context.statusTracker().getJobIdsForGroup(group)) - in_sql


def table(spark, **columns):
    """Rows of one group."""
    return spark.createDataFrame(pd.DataFrame(columns).assign(topic="t", stance=""))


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
