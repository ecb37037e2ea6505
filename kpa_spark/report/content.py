"""What the reports show, read from a run folder."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kpa_spark.config import POLICIES
from kpa_spark.models.folder import open_model
from kpa_spark.runs.redaction import redact, redact_all
from kpa_spark.runs.results import Rows, read_csv, read_summary
from kpa_spark.spark.files import Files

_MEASURED = Path(__file__).with_name("measured.json")


@dataclass
class Side:
    """One topic and stance. `key` names it as the Parquet tables do, with nothing masked."""

    key: tuple[str, str]
    coverage: dict[str, Any]
    points: Rows = field(default_factory=list)
    # How many it had before a page cut the list short.
    all_points: int = 0

    @property
    def size(self) -> str:
        """The number that its shares are of, and the non-answers beside that."""
        answers, apart = self.coverage["answers"], self.coverage["non_answers"]
        beside = f" (and {apart:,} non-answer{'s' * (apart != 1)})" if apart else ""
        return f"{answers:,} argument{'s' * (answers != 1)}{beside}"

    def nested(self) -> list[Rows]:
        """Each point without a parent, followed by those below it. All get their `depth`."""
        ids, children = {point["key_point_id"] for point in self.points}, defaultdict(list)
        for point in self.points:
            children[point["parent_id"] if point["parent_id"] in ids else None].append(point)
        families = []
        for root in children[None]:
            family, waiting = [], [(root, 0)]
            while waiting:
                point, depth = waiting.pop()
                family.append(point | {"depth": depth})
                waiting += [(c, depth + 1) for c in reversed(children[point["key_point_id"]])]
            families.append(family)
        return sorted(families, key=lambda family: min(point["rank"] for point in family))


@dataclass
class Topic:
    name: str
    sides: list[Side] = field(default_factory=list)

    def total(self, column: str) -> int:
        return sum(side.coverage[column] for side in self.sides)

    @property
    def points(self) -> Rows:
        return [point for side in self.sides for point in side.points]


@dataclass
class Content:
    manifest: dict[str, Any]
    redacted: bool
    # The largest first. A point also has its `subsets` and its `change`, where the run has those.
    topics: list[Topic]
    tables: dict[str, Rows]

    @property
    def precision(self) -> dict[str, float] | None:
        """As measured on real text, if it was for this run's models and least score."""
        settings = self.manifest["settings"]
        matching, measured = settings["matching"], json.loads(_MEASURED.read_text())
        policy = {score: name for name, score in POLICIES.items()}.get(matching["threshold"])
        # An earlier release's run was made with other models.
        is_ours = (
            self.manifest["models"]["encoder"]["fingerprint"] == open_model("encoder").fingerprint
        )
        return (
            measured[settings["profile"]].get(policy)
            if is_ours and not matching["matcher"]
            else None
        )

    def first_topics(self, most_points: int) -> list[Topic]:
        chosen: list[Topic] = []
        points = 0
        for topic in self.topics:
            if chosen and points + len(topic.points) + len(topic.sides) > most_points:
                break
            chosen.append(topic)
            points += len(topic.points) + len(topic.sides)
        return chosen


def read_content(files: Files, folder: str, manifest: dict[str, Any], redacts: bool) -> Content:
    redacts = redacts or manifest["settings"]["output"].get("redact", False)
    summary = read_summary(files, folder)
    tables = {"summary": summary} | {
        name: read_csv(files, f"{folder}/{name}.csv")
        for name in ("coverage", "comparison", "changes", "campaigns")
    }
    as_stored: dict[str, str] = {
        redact(row["topic"]) if redacts else row["topic"]: row["topic"] for row in summary
    }
    if redacts:
        tables, manifest = redact_all(tables), redact_all(manifest)

    # A report is passed on, and its readers need not know the folders that the input lay in.
    warnings = [re.sub(r"(?<=first is in ).*/", "", text) for text in manifest["warnings"]]
    manifest = manifest | {"warnings": warnings}

    topics: dict[str, Topic] = {}
    sides = {}
    for row in tables["coverage"]:
        name, stance, non_answers = row["topic"], row["stance"], row.get("non_answers", 0)
        counts = row | {"non_answers": non_answers, "answers": row["arguments"] - non_answers}
        sides[name, stance] = Side((as_stored.get(name) or name, stance), counts)
        topics.setdefault(name, Topic(name)).sides.append(sides[name, stance])
    subsets, changes = _by_point(tables["comparison"]), _by_point(tables["changes"])
    for point, stored in zip(tables["summary"], summary, strict=True):
        key = _key(point)
        extras = {"subsets": subsets[key], "change": next(iter(changes[key]), None)}
        sides[key[:2]].points.append(point | extras | {"stored": stored})
    largest_first = sorted(topics.values(), key=lambda topic: -topic.total("arguments"))
    return Content(manifest, redacts, largest_first, tables)


def _key(row: dict[str, Any]) -> tuple[str, str, str]:
    return row["topic"], row["stance"], row["key_point_id"]


def _by_point(rows: Rows) -> dict[tuple[str, str, str], Rows]:
    found = defaultdict(list)
    for row in rows:
        found[_key(row)].append(row)
    return found
