"""The mean average precision of KPA-2021, in its original and its final form."""

from collections.abc import Mapping

import pandas as pd
from sklearn.metrics import average_precision_score

Predictions = Mapping[str, Mapping[str, float]]

# The shared task ranks a missing prediction near the top, to punish it.
_MISSING_SCORE = 0.99


def mean_average_precision(pairs: pd.DataFrame, predictions: Predictions) -> dict[str, float]:
    """`strict` and `relaxed` on the final metric, and both with the prefix `original_`."""
    best = _best_key_points(pairs, predictions)
    groups = [_of_group(rows) for _, rows in best.groupby(["topic", "stance"]) if len(rows) > 1]
    return {str(name): float(mean) for name, mean in pd.DataFrame(groups).mean().items()}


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


def _of_group(rows: pd.DataFrame) -> dict[str, float]:
    half = rows.sort_values("score", ascending=False, kind="stable").head(len(rows) // 2)
    scores = half["score"].mask(half["missing"], _MISSING_SCORE)
    figures = {}
    for name, undecided in (("strict", 0), ("relaxed", 1)):
        right = half["label"].fillna(undecided)
        precision = float(average_precision_score(right, scores)) if right.any() else 0.0
        figures[name] = precision * right.mean()
        figures[f"original_{name}"] = precision
    return figures
