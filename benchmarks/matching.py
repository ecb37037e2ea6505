"""Arguments matched a second, and their mAP, beside the plain job and the tuned plain job.

python benchmarks/matching.py DATA/argkp2021

Each job first runs twice on a few arguments. The first time is its start-up, and the second the
fixed cost of any run, which is taken off for the net rate.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from corpus import on_topics
from plain import Job, plain_job, save_roberta

import kpa_spark
from kpa_spark.evaluation.matching import mean_average_precision
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.models.runtime.device import bf16_is_fast, cpu_has_bf16
from kpa_spark.spark.session import spark_session

_FEW = 6
_OURS = {
    "fast": {"profile": "fast"},
    "balanced": {},
    "balanced, full": {"precision": "full"},
    "balanced, no cascade": {"cascade": False},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of ArgKP-2021")
    parser.add_argument("--sample", type=int, help="time the plain jobs on so many, without mAP")
    parser.add_argument("--grow", type=Path, metavar="ARGQ", help="add arguments grown from it")
    parser.add_argument("--grown", type=int, default=4000, help="how many")
    parser.add_argument("--ours", nargs="+", choices=_OURS, default=list(_OURS))
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder to keep the runs in")
    options = parser.parse_args()
    with spark_session() as spark, tempfile.TemporaryDirectory() as scratch:
        pairs = read_labelled_pairs(spark, options.data, "dev")
        arguments = pairs[["arg_id", "text", "topic", "stance"]].drop_duplicates()
        if options.grow:
            arguments = with_grown(arguments, options.grow, options.grown)
        arguments = arguments.sample(frac=1, random_state=0)
        points = pairs[["key_point_id", "key_point", "topic", "stance"]].drop_duplicates()
        save_roberta(model := Path(scratch, "roberta"))
        out, scored = options.out or Path(scratch), dict[str, float]()
        jobs = {name: ours(out / name, _OURS[name], scored) for name in options.ours}
        jobs["tuned plain job"] = plain_job(spark, model, tuned=True, bf16=cpu_has_bf16())
        if cpu_has_bf16() and not bf16_is_fast():
            jobs["tuned, but in fp32"] = plain_job(spark, model, tuned=True, bf16=False)
        jobs["plain job"] = plain_job(spark, model, tuned=False, bf16=False)
        rows, possible = {}, len(arguments.merge(points, on=["topic", "stance"]))
        for name, job in jobs.items():
            size = None if name in _OURS else options.sample
            rows[name] = measure(job, arguments[:size], points, None if size else pairs)
            rows[name]["pairs/argument"] = scored.get(name, possible) / len(arguments)
    table = pd.DataFrame(rows).T
    for baseline in ("plain job", "tuned plain job"):
        table[f"over {baseline}"] = table["net/s"] / table["net/s"][baseline]
    print(table.round(3).to_string())
    if not cpu_has_bf16():
        print("This CPU has no bf16, so the tuned plain job ran in fp32.")


def with_grown(arguments: pd.DataFrame, argq: Path, size: int) -> pd.DataFrame:
    """More on the same topics. They have no labels, so they count for the time alone."""
    grown = on_topics(argq, set(arguments["topic"]), size)
    ids, sides = "grown_" + grown.pop("id").astype(str), grown["stance"].map({1: "pro", -1: "con"})
    return pd.concat([arguments, grown.assign(arg_id=ids, stance=sides)], ignore_index=True)


def ours(out: Path, settings: Any, scored: dict[str, float]) -> Job:
    def run(arguments: pd.DataFrame, key_points: pd.DataFrame) -> pd.DataFrame:
        folder = out if len(arguments) > _FEW else None
        result = kpa_spark.match(arguments, key_points, out=folder, **settings)
        scored[out.name] = result.manifest["counts"]["pairs_scored"]
        return pd.read_parquet(f"{result.path}/predictions")

    return run


def measure(
    job: Job, arguments: pd.DataFrame, points: pd.DataFrame, labels: pd.DataFrame | None
) -> dict[str, float]:
    seconds = []
    for rows in (arguments[:_FEW], arguments[:_FEW], arguments):
        started = time.perf_counter()
        scores = job(rows, points.merge(rows[["topic", "stance"]].drop_duplicates()))
        seconds.append(time.perf_counter() - started)
    first, fixed, whole = seconds
    figures = {
        "start-up s": max(0, first - fixed),
        "fixed s": fixed,
        "gross/s": len(arguments) / whole,
        "net/s": (len(arguments) - _FEW) / (whole - fixed),
    }
    if labels is not None:
        figures |= quality(labels, scores)
    return figures


def quality(labels: pd.DataFrame, scores: pd.DataFrame) -> dict[str, float]:
    predictions = {
        str(arg_id): dict(zip(rows["key_point_id"], rows["score"], strict=True))
        for arg_id, rows in scores.groupby("arg_id")
    }
    found = mean_average_precision(labels, predictions)
    return {name: found[name] for name in ("strict", "relaxed")}


if __name__ == "__main__":
    main()
