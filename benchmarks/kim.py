"""The table of Kim et al. (2018), with our two scorers under it. `make kim` runs it.

python benchmarks/kim.py data/arct [--seeds 5] [--rows bow max] [--glove FILE --cove FILE]

As in the paper, dev chooses each model's epoch. With the two files, the encoder is the paper's own.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from kpa_spark.spark.session import spark_session
from kpa_spark.spark.worker import Worker
from kpa_spark.training.recipe import SecovarcRecipe
from kpa_spark.warrants.accuracy import accuracy, as_scorer, over_runs
from kpa_spark.warrants.score import load_scorer
from kpa_spark.warrants.scorer import open_scorer
from kpa_spark.warrants.tables import read_choices
from kpa_spark.warrants.training.secovarc import SecovarcTrainer

_FILES = {"Dev": "dev-full.txt", "Negated dev": "dev-adv-negated.csv", "Test": "test-full.txt"}
_PAPER: dict[str, dict[str, str]] = {
    "max": {"pooling": "max"},
    "last": {"pooling": "last"},
    "bow": {"base": "bow"},
    "bilstm-max": {"base": "bilstm"},
    "bilstm-last": {"base": "bilstm", "pooling": "last"},
}
_SHIPPED = ["secovarc", "roberta"]


def main() -> None:
    parser, rows = argparse.ArgumentParser(description=__doc__), [*_PAPER, *_SHIPPED]
    parser.add_argument("data", type=Path, help="the folder of ARCT, with its negated dev set")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--glove", metavar="FILE")
    parser.add_argument("--cove", metavar="FILE")
    arguments = parser.parse_args()
    with spark_session() as spark:
        train = read_choices(spark, str(arguments.data / "train-full.txt"))
        tables = {name: read_choices(spark, str(arguments.data / f)) for name, f in _FILES.items()}
    print(f"| Model | {' | '.join(tables)} |\n|---|---|---|---|")
    for row in arguments.rows:
        if row in _SHIPPED:
            scorer = as_scorer(load_scorer(Worker(), open_scorer(row)))
            _show(row, [{name: accuracy(scorer, table) for name, table in tables.items()}])
        else:
            _train(row, train, tables, arguments)


def _train(
    row: str, train: pd.DataFrame, tables: dict[str, pd.DataFrame], arguments: argparse.Namespace
) -> None:
    is_baseline = "base" in _PAPER[row]
    files: dict[str, Any] = {"glove": arguments.glove} if is_baseline else {}
    if arguments.cove and not is_baseline:
        files = {"base": "cove", "glove": arguments.glove, "cove": arguments.cove}
    recipe = SecovarcRecipe.model_validate(_PAPER[row] | files)
    trainer = SecovarcTrainer(recipe, train, Worker().choose_device())
    for heuristics in [True] if is_baseline else [True, False]:
        trainer.recipe = recipe.model_copy(update={"heuristics": heuristics})
        models = (trainer.train(tables["Dev"], seed)[0] for seed in range(arguments.seeds))
        runs = [{name: trainer.measure(m, own) for name, own in tables.items()} for m in models]
        _show(row if heuristics else f"{row}, without heuristics", runs)


def _show(name: str, runs: list[dict[str, float]]) -> None:
    cells = (
        f"{own['mean']:.3f}" + (f" ± {own['deviation']:.3f}" if len(runs) > 1 else "")
        for own in over_runs(runs).values()
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
