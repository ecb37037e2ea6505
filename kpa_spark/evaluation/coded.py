"""How far a run agrees with the coders of the same texts. Each measure is a mean over groups.

`pairs` holds the labels, and `matches` a run's accepted `arg_id, key_point_id`.
"""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from kpa_spark.schema import GROUP

_PAIR = ["arg_id", "key_point_id"]


def coding_scores(pairs: pd.DataFrame, matches: pd.DataFrame) -> dict[str, float]:
    """For a run with the coders' own key points. An undecided pair counts on neither side."""
    decided = pairs.dropna(subset="label")
    found = decided.set_index(_PAIR).index.isin(matches.set_index(_PAIR).index)
    table = decided.assign(found=found, true=decided["label"] == 1)
    table["right"] = table["found"] & table["true"]
    points = table.groupby([*GROUP, "key_point_id"])[["found", "true", "right"]].sum()
    groups = points.assign(off=(points["found"] - points["true"]).abs()).groupby(GROUP).sum()
    groups = groups[groups["true"] > 0]
    figures = {
        "coding_f1": 2 * groups["right"] / (groups["found"] + groups["true"]),
        "precision": groups["right"] / groups["found"],
        "recall": groups["right"] / groups["true"],
        "count_error": groups["off"] / groups["true"],
    }
    return {name: float(values.mean()) for name, values in figures.items()}


def summary_scores(pairs: pd.DataFrame, matches: pd.DataFrame) -> dict[str, float]:
    """For a run that found its own key points."""
    rows = []
    for _, group in pairs.groupby(GROUP):
        arg_ids, true = group["arg_id"].unique(), group[group["label"] == 1]
        if len(true):
            made = matches[matches["arg_id"].isin(arg_ids)]
            rows.append(summary_figures(_grid(true, arg_ids), _grid(made, arg_ids)))
    return {str(name): float(mean) for name, mean in pd.DataFrame(rows).mean().items()}


def summary_figures(true: np.ndarray, made: np.ndarray) -> dict[str, float]:
    """Each grid has a row for every argument and a column for every key point.

    The key points of the two are paired one to one, so that they share most arguments.
    """
    shared = true.T.astype(float) @ made.astype(float)
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return {
        "summary_f1": 2 * right / (true.sum() + made.sum()),
        "precision": right / max(1, made.sum()),
        "recall": right / true.sum(),
        "points_per_true_point": made.any(axis=0).sum() / true.any(axis=0).sum(),
    }


def _grid(matches: pd.DataFrame, arg_ids: np.ndarray) -> np.ndarray:
    columns, points = pd.factorize(matches["key_point_id"])
    grid = np.zeros((len(arg_ids), len(points)), dtype=bool)
    grid[pd.Index(arg_ids).get_indexer(pd.Index(matches["arg_id"])), columns] = True
    return grid
