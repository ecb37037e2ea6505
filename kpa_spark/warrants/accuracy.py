"""How often a scorer chooses the right one of two warrants.

A table of choices has the columns `claim, reason, warrant0, warrant1, label, debate`.
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kpa_spark.spark.worker import Worker
from kpa_spark.warrants.score import load_scorer
from kpa_spark.warrants.scorer import open_scorer, premise

# Gives the logits for claims, reasons and warrants.
Scorer = Callable[[Sequence[str], Sequence[str], Sequence[str]], np.ndarray]


def triples(choices: pd.DataFrame) -> pd.DataFrame:
    """One warrant a row, with `right` 1 or 0: every first warrant, and then every second."""
    return pd.concat(
        choices[["claim", "reason"]].assign(
            warrant=choices[f"warrant{side}"], right=(choices["label"] == side).astype(float)
        )
        for side in (0, 1)
    )


def accuracy(scorer: Scorer, choices: pd.DataFrame) -> float:
    rows = triples(choices)
    first, second = np.split(scorer(*(list(rows[name]) for name in rows.columns[:3])), 2)
    return float(((second > first) == choices["label"].to_numpy()).mean())


def warrant_only_accuracy(scorer: Scorer, choices: pd.DataFrame) -> float:
    """With claim and reason hidden. All that is above a half comes of cues in the warrants."""
    return accuracy(scorer, choices.assign(claim="", reason=""))


def as_scorer(model: Any) -> Scorer:
    """For SECOVARC or a cross-encoder. It reads nothing twice, so training outdates it."""
    if hasattr(model, "judge"):
        vectors = remembering(model.encode)
        return lambda *columns: model.judge(*map(vectors, columns))
    logits = remembering(lambda pairs: model.score(*map(list, zip(*pairs, strict=True))))
    return lambda claims, reasons, warrants: logits(
        list(zip(map(premise, reasons, warrants), claims, strict=True))
    )


def remembering(compute: Callable[[list], np.ndarray]) -> Callable[[Sequence], np.ndarray]:
    known: dict = {}

    def values(keys: Sequence) -> np.ndarray:
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(zip(new, compute(new), strict=True))
        return np.stack([known[key] for key in keys])

    return values


def measure_scorers(names: Sequence[str], tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """Both accuracies on each table, `over_runs` of the scorers that are named."""
    runs = []
    for folder in list(map(open_scorer, names)):
        scorer, figures = as_scorer(load_scorer(Worker(), folder)), {}
        for name, rows in tables.items():
            figures[name] = accuracy(scorer, rows)
            figures[f"{name}, warrant only"] = warrant_only_accuracy(scorer, rows)
        runs.append(figures)
    return over_runs(runs)


def over_runs(runs: Sequence[Mapping[str, float]]) -> dict[str, dict[str, Any]]:
    """For each figure, its values, their mean and their standard deviation."""
    figures = {name: [run[name] for run in runs] for name in runs[0]}
    return {
        name: {
            "mean": statistics.mean(values),
            "deviation": statistics.stdev(values) if len(values) > 1 else None,
            "values": values,
        }
        for name, values in figures.items()
    }


def describe_runs(figures: Mapping[str, Mapping[str, Any]]) -> str:
    width = max(map(len, figures)) + 2
    return "\n".join(
        f"{name:<{width}}{figure['mean']:.3f}"
        + (f" +- {figure['deviation']:.3f} over {runs} runs" if runs > 1 else "")
        for name, figure in figures.items()
        for runs in [len(figure["values"])]
    )
