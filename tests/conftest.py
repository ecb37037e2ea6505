import csv
import os
from pathlib import Path

import pytest
from hypothesis import settings

from kpa_spark.cli import main
from kpa_spark.config import Text
from kpa_spark.session import spark_session

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def spark():
    jar = os.environ.get("KPA_SPARK_NLP_JAR")
    with spark_session(Text(backend="spark-nlp", spark_nlp_jar=jar) if jar else None) as session:
        yield session


@pytest.fixture
def kpa(spark, capsys):
    """Runs the command on the shared session. Gives its exit status, output and messages."""

    def run(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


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


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
