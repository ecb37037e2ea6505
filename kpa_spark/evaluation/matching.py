"""The mean average precision of KPA-2021, in its original and its final form."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

Predictions = Mapping[str, Mapping[str, float]]

# The shared task ranks a missing prediction near the top, to punish it.
_MISSING_SCORE = 0.99
_NAMES = ("strict", "relaxed", "original_strict", "original_relaxed")
_DRAWS = 1000


def mean_average_precision(pairs: pd.DataFrame, predictions: Predictions) -> dict[str, float]:
    """`strict` and `relaxed` on the final metric, and both with the prefix `original_`."""
    return _mean(_groups(pairs, predictions))


def bootstrap(pairs: pd.DataFrame, predictions: Predictions) -> dict[str, list[float]]:
    """95% intervals, from drawing each group's arguments anew. Other topics may differ by more."""
    rng, groups = np.random.default_rng(0), _groups(pairs, predictions)
    draws = [_mean([rng.choice(rows, len(rows)) for rows in groups]) for _ in range(_DRAWS)]
    ends = pd.DataFrame(draws).quantile([0.025, 0.975])
    return {name: ends[name].tolist() for name in _NAMES if groups}


def _groups(pairs: pd.DataFrame, predictions: Predictions) -> list[np.ndarray]:
    """For each group, rows of `score, label, missing`."""
    groups = _best_key_points(pairs, predictions).groupby(["topic", "stance"])
    columns = ["score", "label", "missing"]
    return [rows[columns].to_numpy(float) for _, rows in groups if len(rows) > 1]


def _mean(groups: list[np.ndarray]) -> dict[str, float]:
    means = np.mean(list(map(_of_group, groups)), axis=0) if groups else [np.nan] * len(_NAMES)
    return dict(zip(_NAMES, map(float, means), strict=True))


def _best_key_points(pairs: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
    labels = pairs.set_index(["arg_id", "key_point_id"])["label"].to_dict()
    known = set(pairs["key_point_id"])
    rows = []
    for topic, stance, arg_id in pairs[["topic", "stance", "arg_id"]].drop_duplicates().to_numpy():
        scores = {key: score for key, score in predictions.get(arg_id, {}).items() if key in known}
        point = max(scores, key=scores.__getitem__, default=None)
        score, label = (0, 0) if point is None else (scores[point], labels.get((arg_id, point)))
        rows.append((topic, stance, score, label, point is None))
    table = pd.DataFrame(rows, columns=["topic", "stance", "score", "label", "missing"])
    return table.astype({"score": float, "label": float})


def _of_group(rows: np.ndarray) -> list[float]:
    half = rows[np.argsort(-rows[:, 0], kind="stable")][: len(rows) // 2]
    scores = np.where(half[:, 2], _MISSING_SCORE, half[:, 0])
    # Tied scores are one step: each row counts with all that score at least as much.
    order = np.argsort(-scores)
    reach = np.searchsorted(-scores[order], -scores[order], side="right")
    final, original = [], []
    for undecided in (0, 1):
        right = np.nan_to_num(half[order, 1], nan=undecided) == 1
        total = (np.cumsum(right)[reach - 1] / reach)[right].sum()
        final.append(total / len(half))
        original.append(total / max(1, right.sum()))
    return final + original
