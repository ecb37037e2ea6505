"""Time, memory and evenness of tasks as the corpus grows, with the profile fast.

python benchmarks/scale.py DATA/argq/arg_quality_rank.csv
"""

import argparse
import json
import os
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import pandas as pd
from corpus import one_giant_topic, small_topics
from process import KPA, measure

_EVENT_LOG = {"enabled": "true", "compress": "false", "rolling.enabled": "false"}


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
        f"{manifest['counts']['sentences_encoded']:,} sentences encoded, slowest task "
        f"{unevenness(events):.2f} times the median\n  {manifest['stage_seconds']}",
        flush=True,
    )


def unevenness(events: Path) -> float:
    """The slowest task over the median one, in the Spark stages that run the encoder."""
    times, encoding, encodes = defaultdict(list), set(), set()
    for line in next(path for path in events.iterdir() if path.suffix != ".crc").open():
        event = json.loads(line)
        if " embed(" in event.get("physicalPlanDescription", "").replace("[", " "):
            encodes.add(str(event["executionId"]))
        elif event["Event"] == "SparkListenerJobStart":
            if event["Properties"].get("spark.sql.execution.id") in encodes:
                encoding |= {s["Stage ID"] for s in event["Stage Infos"] if "WriteFiles" in str(s)}
        elif event["Event"] == "SparkListenerTaskEnd" and event["Stage ID"] in encoding:
            task = event["Task Info"]
            times[event["Stage ID"]].append(task["Finish Time"] - task["Launch Time"])
    return max(max(tasks) / statistics.median(tasks) for tasks in times.values())


if __name__ == "__main__":
    main()
