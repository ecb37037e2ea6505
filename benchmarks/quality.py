"""One table of quality: every dev set in every profile. `make quality` runs it.

python benchmarks/quality.py DATA [--profiles fast balanced] [--out runs/quality]
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from kpa_spark.config import load_settings
from kpa_spark.evaluation.runs import measure_sets
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.matching.matcher import PROFILES
from kpa_spark.spark.session import spark_session

_CODED = ["dev-forums", "dev-surveys", "dev-patients", "dev-debates"]
_RUNS: dict[str, dict[str, Any]] = {name: {"profile": name} for name in PROFILES}
_RUNS["multilingual"] = {"profile": "fast", "multilingual": True}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds coded/ and argkp2021/")
    parser.add_argument("--profiles", nargs="+", choices=_RUNS, default=list(_RUNS))
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the runs in this folder")
    arguments = parser.parse_args()
    folders = {name: f"coded/{name}" for name in _CODED} | {"ArgKP dev": "argkp2021"}
    tables = {}
    with spark_session() as spark:
        sets = {
            name: read_labelled_pairs(spark, str(arguments.data / folder), "dev")
            for name, folder in folders.items()
        }
        for profile in arguments.profiles:
            settings = load_settings(None, _RUNS[profile])
            table = measure_sets(spark, sets, settings, arguments.out and arguments.out / profile)
            table.loc["dev mean"] = table.loc[_CODED].mean()
            tables[profile] = table.loc[[*_CODED, "dev mean", "ArgKP dev"]]
    print(pd.concat(tables).round(3).to_string())


if __name__ == "__main__":
    main()
