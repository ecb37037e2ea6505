"""`kpa evaluate matching`: the figures, and how they are printed."""

import json
import textwrap
from typing import Any

import pandas as pd

from kpa_spark.evaluation.counts import count_figures, with_scores, worst_errors
from kpa_spark.evaluation.matching import Predictions, bootstrap, mean_average_precision
from kpa_spark.report.printable import printable

_PER_TOPIC = ["strict", "relaxed", "share_error", "precision_strict", "recall"]


def matching_report(
    pairs: pd.DataFrame, predictions: Predictions, threshold: float, errors: int
) -> dict[str, Any]:
    scored = with_scores(pairs, predictions)

    def figures(rows: pd.DataFrame) -> dict[str, float]:
        return mean_average_precision(rows, predictions) | count_figures(rows, threshold)

    report = {
        **figures(scored),
        "threshold": threshold,
        "intervals": bootstrap(pairs, predictions),
        "topics": [{"topic": topic, **figures(rows)} for topic, rows in scored.groupby("topic")],
        "worst_errors": worst_errors(scored, threshold, errors).to_dict("records"),
    }
    # A figure with nothing to measure is NaN, which JSON does not have.
    return json.loads(json.dumps(report), parse_constant=lambda _: None)


def describe_matching(report: dict[str, Any]) -> str:
    lines = []
    for name, value in report.items():
        if not isinstance(value, list | dict):
            interval = report["intervals"].get(name)
            span = "  95% interval {:.3f} to {:.3f}".format(*interval) if interval else ""
            lines.append(f"{name:<26}{_number(value, 5)}{span}")
    lines += ["", "".join(f"{name:>{len(name) + 2}}" for name in _PER_TOPIC) + "  topic"]
    for row in report["topics"]:
        cells = (f"{_number(row[name], 3):>{len(name) + 2}}" for name in _PER_TOPIC)
        lines.append("".join(cells) + f"  {row['topic']}")
    lines += ["", "Worst errors"] if report["worst_errors"] else []
    for row in report["worst_errors"]:
        score = "pruned" if row["score"] is None else f"{row['score']:.3f}"
        lines.append(f"  {row['error']:<7}{score:>6}  {row['key_point']}")
        lines.append(f'{"":17}"{textwrap.shorten(row["text"], 200)}" ({row["arg_id"]})')
    return "\n".join(map(printable, lines))


def _number(value: float | None, digits: int) -> str:
    return "none" if value is None else f"{value:.{digits}f}"
