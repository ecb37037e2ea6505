"""Time, memory and evenness of tasks as the corpus grows, with the profile fast.

python benchmarks/scale.py DATA/argq/arg_quality_rank.csv
"""

import argparse
import json
import os
import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import pandas as pd
from corpus import one_giant_topic, small_topics
from process import KPA, measure

_EVENT_LOG = {"enabled": "true", "compress": "false", "rolling.enabled": "false"}
_WRITES_SCORES = re.compile(
    r"Arguments: file:\S+/(encode|prune|score)/(?:sentences-\d|pairs|scores)"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("argq", type=Path)
    add("--sizes", type=int, nargs="*", default=[100_000, 1_000_000], help="with one giant topic")
    add("--topics", type=int, nargs="*", default=[10_000], help="numbers of small topics")
    add("--topic-size", type=int, default=10)
    add("--out", type=Path, metavar="DIR", help="a new folder to keep the runs in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch)
        for size in arguments.sizes:
            run(one_giant_topic(arguments.argq, size), out / f"{size}-arguments")
        for count in arguments.topics:
            run(small_topics(arguments.argq, count, arguments.topic_size), out / f"{count}-topics")


def run(corpus: pd.DataFrame, folder: Path) -> None:
    (events := folder / "events").mkdir(parents=True)
    corpus.to_parquet(folder / "corpus.parquet", row_group_size=50_000)
    settings = (_EVENT_LOG | {"dir": str(events.absolute())}).items()
    options = " ".join(f"--conf spark.eventLog.{name}={value}" for name, value in settings)
    seconds, memory = measure(
        [KPA, "summarize", folder / "corpus.parquet", "--profile", "fast", "--out", folder / "run"],
        os.environ | {"PYSPARK_SUBMIT_ARGS": f"{options} pyspark-shell"},
    )
    manifest = json.loads((folder / "run" / "manifest.json").read_text())
    start_up = seconds - sum(manifest["stage_seconds"].values())
    print(
        f"{folder.name}: {seconds:,.0f} s with {start_up:.0f} s of start-up, "
        f"{1000 * (seconds - start_up) / len(corpus):.2f} ms an argument, {memory:.1f} GB in all, "
        f"{manifest['counts']['sentences_encoded']:,} sentences encoded\n"
        f"  seconds: {manifest['stage_seconds']}\n"
        f"  slowest task over the median: {unevenness(events)}",
        flush=True,
    )


def unevenness(events: Path) -> dict[str, float]:
    """For each stage that makes scores, the slowest task over the median of its Spark stage."""
    times, of_execution, of_stage = defaultdict(list), dict[str, str](), dict[int, str]()
    for line in next(path for path in events.iterdir() if path.suffix != ".crc").open():
        event = json.loads(line)
        if written := _WRITES_SCORES.search(event.get("physicalPlanDescription", "")):
            of_execution[str(event["executionId"])] = written[1]
        elif event["Event"] == "SparkListenerJobStart":
            if name := of_execution.get(event["Properties"].get("spark.sql.execution.id")):
                stages = event["Stage Infos"]
                of_stage |= {s["Stage ID"]: name for s in stages if "WriteFiles" in str(s)}
        elif event["Event"] == "SparkListenerTaskEnd" and event["Stage ID"] in of_stage:
            task = event["Task Info"]
            times[event["Stage ID"]].append(task["Finish Time"] - task["Launch Time"])
    worst: dict[str, float] = defaultdict(float)
    for stage, tasks in times.items():
        ratio = round(max(tasks) / statistics.median(tasks), 2)
        worst[of_stage[stage]] = max(worst[of_stage[stage]], ratio)
    return dict(worst)


if __name__ == "__main__":
    main()
