"""The table of Reimer et al. (2021), with our profiles under it. `make reimer` runs it.

python benchmarks/reimer.py data/argkp2021 --out runs/reimer [--systems overlap fast] [--splits dev]

The paper's two models are trained into --out unless they are there, which takes an hour each on
two cores. Finished runs are kept, so the same command goes on after an interruption.
"""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from pyspark.sql import SparkSession

from kpa_spark.cli import main as kpa
from kpa_spark.evaluation.matching import mean_average_precision
from kpa_spark.inputs.datasets import read_predictions
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.spark.session import spark_session

_RECIPES = Path(__file__).parents[1] / "conf" / "train"
_TRAINED = ("paper-bert", "paper-roberta")
_FLAGS = {
    "overlap": ["--matcher", "overlap"],
    "overlap-wordnet": ["--matcher", "overlap", "--synonyms", "--antonyms"],
    # Their surest outputs lie so close together that int8 would change their order.
    **{name: ["--precision", "full"] for name in _TRAINED},
    "fast": ["--profile", "fast"],
    "balanced": ["--profile", "balanced"],
    "best": ["--profile", "best", "--precision", "int8"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of ArgKP-2021")
    parser.add_argument("--out", type=Path, required=True, help="keeps the models and the runs")
    parser.add_argument("--systems", nargs="+", choices=_FLAGS, default=list(_FLAGS))
    parser.add_argument("--splits", nargs="+", choices=["dev", "test"], default=["dev", "test"])
    arguments = parser.parse_args()
    print("| System | Split | Final, strict / relaxed | Original |\n|---|---|---|---|")
    with spark_session() as spark:
        for system in arguments.systems:
            for split in arguments.splits:
                found = _measure(spark, system, split, arguments.data, arguments.out)
                both = [
                    f"{found[f'{n}strict']:.3f} / {found[f'{n}relaxed']:.3f}"
                    for n in ("", "original_")
                ]
                print(f"| {system} | {split} | {' | '.join(both)} |", flush=True)


def _measure(
    spark: SparkSession, system: str, split: str, data: Path, out: Path
) -> dict[str, float]:
    flags, run = _FLAGS[system], out / f"{system}-{split}"
    if system in _TRAINED:
        flags = [*flags, "--matcher", str(model := out / system)]
        if not (model / "model.json").exists():
            _run("train", _RECIPES / f"{system}.toml", "--data", data, "--out", model)
    points = ["--key-points", data / f"key_points_{split}.csv"]
    _run("match", data / f"arguments_{split}.csv", *points, "--out", run, "--overwrite", *flags)
    pairs = read_labelled_pairs(spark, str(data), split)
    return mean_average_precision(pairs, read_predictions(spark, str(run)))


def _run(*words: object) -> None:
    """The summaries that it prints go with its progress, so that the table stands alone."""
    with redirect_stdout(sys.stderr):
        if status := kpa(list(map(str, words))):
            sys.exit(status)


if __name__ == "__main__":
    main()
