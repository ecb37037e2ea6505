"""What the reports show, read from a run folder."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from kpa_spark.config import POLICIES, listed
from kpa_spark.models.folder import open_model
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.masks import Mask
from kpa_spark.runs.results import Row, read_csv, read_mask, read_summary
from kpa_spark.spark.files import Files

# No page names more.
MOST_TOPICS = 10_000
_MEASURED = Path(__file__).with_name("measured.json")
# A row of `THEMES`, or None, and the key points under it.
Section = tuple[Row | None, list[Row]]


@dataclass
class Side:
    """One topic and stance. `key` names it as the Parquet tables do, with nothing masked."""

    key: tuple[str, str]
    coverage: dict[str, Any]
    points: list[Row] = field(default_factory=list)
    # How many it had before a page cut the list short.
    all_points: int = 0
    # Its rows of `THEMES`, the largest first.
    themes: list[Row] = field(default_factory=list)

    @property
    def size(self) -> str:
        """The number that its shares are of, and the non-answers beside that."""
        answers, apart = self.coverage["answers"], self.coverage["non_answers"]
        beside = f" (and {apart:,} non-answer{'s' * (apart != 1)})" if apart else ""
        return f"{answers:,} {self.noun}{'s' * (answers != 1)}{beside}"

    @property
    def noun(self) -> str:
        return "argument" if self.key[1] else "answer"

    def by_theme(self, shown: int) -> tuple[list[Section], list[Section]]:
        """Each theme with its points, nested: those that hold the first `shown`, and the rest."""
        under = defaultdict(list)
        for point in self.points:
            under[point["theme"]].append(point)
        parts = [(theme, under.pop(theme["theme"], [])) for theme in self.themes]
        loose = [point for point in self.points if point["theme"] in under]
        sections: list[Section] = [
            (theme, list(chain(*replace(self, points=own).nested()))) for theme, own in parts
        ]
        families = replace(self, points=loose).nested()
        sections += [(None, list(chain(*own))) for own in (families[:shown], families[shown:])]
        sections = [(theme, points) for theme, points in sections if points]
        before = accumulate((len(points) for _, points in sections), initial=0)
        cut = sum(count < shown for count in before)
        return sections[:cut], sections[cut:]

    def nested(self) -> list[list[Row]]:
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
        places = {point["key_point_id"]: at for at, point in enumerate(self.points)}
        return sorted(families, key=lambda own: min(places[point["key_point_id"]] for point in own))


@dataclass
class Topic:
    name: str
    sides: list[Side] = field(default_factory=list)

    def total(self, column: str) -> int:
        return sum(side.coverage[column] for side in self.sides)

    @property
    def points(self) -> list[Row]:
        return [point for side in self.sides for point in side.points]


@dataclass
class Content:
    """As much of a run as a page can show. `rows` gives the whole tables, a row at a time."""

    files: Files
    folder: str
    manifest: dict[str, Any]
    mask: Mask | None
    # The largest first. A point also has its `subsets` and its `change`, where the run has those.
    topics: list[Topic] = field(default_factory=list)
    topic_count: int = 0
    group_count: int = 0

    def rows(self, name: str) -> Iterator[Row]:
        """Of `summary`, `themes`, `coverage`, `comparison`, `changes` or `campaigns`."""
        if name == "summary":
            return map(self.masked, read_summary(self.files, self.folder))
        return map(self.masked, read_csv(self.files, self.folder, name))

    def masked(self, value: Any, column: str = "") -> Any:
        return self.mask(value, column) if self.mask else value

    @property
    def is_weighted(self) -> bool:
        return bool(self.manifest["settings"]["input"].get("weight_column"))

    @property
    def is_audited(self) -> bool:
        return bool(self.manifest["counts"].get("arguments_audited"))

    @property
    def compared(self) -> dict[str, str]:
        """Each column that is compared, with its question if the input gave that too."""
        labels = self.manifest.get("coded", {}).get("labels", {})
        columns = listed(self.manifest["settings"]["output"]["compare_by"])
        return {column: labels.get(column) or column for column in columns}

    def subsets(self) -> Iterator[Row]:
        """The comparison's rows. An earlier release compared one column, and did not name it."""
        only = next(iter(self.compared), "")
        return (_headed(row) | {"column": row["column"] or only} for row in self.rows("comparison"))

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
    """The content of the run in `folder`, masked if it or this report `redacts`."""
    redacts = redacts or manifest["settings"]["output"].get("redact", False)
    # A report is passed on, and its readers need not know the folders that the input lay in.
    warnings = [re.sub(r"(?<=first is in ).*/", "", text) for text in manifest["warnings"]]
    mask = read_mask(files, folder) if redacts else None
    content, sizes = Content(files, folder, manifest, mask), Counter[str]()
    content.manifest = content.masked(manifest | {"warnings": warnings})
    for row in content.rows("coverage"):
        sizes[row["topic"]] += row["arguments"]
        content.group_count += 1
    topics = {name: Topic(name) for name, _ in sizes.most_common(MOST_TOPICS)}
    content.topics, content.topic_count = list(topics.values()), len(sizes)
    sides: dict[tuple[str, str], Side] = {}

    def shown(table: str) -> Iterator[Row]:
        return (row for row in content.rows(table) if row["topic"] in topics)

    for row in shown("coverage"):
        key, non_answers = (row["topic"], row["stance"]), row["non_answers"] or 0
        counts = row | {"non_answers": non_answers, "answers": row["arguments"] - non_answers}
        topics[row["topic"]].sides.append(sides.setdefault(key, Side(key, counts)))
    for row in shown("themes"):
        sides[row["topic"], row["stance"]].themes.append(_headed(row))
    subsets = _by_point(row for row in content.subsets() if row["topic"] in topics)
    changes, audits = _by_point(shown("changes")), _by_point(shown("audited"))
    for stored in read_summary(files, folder):
        if side := sides.get((content.masked(stored["topic"], "topic"), stored["stance"])):
            point, side.key = content.masked(stored), (stored["topic"], stored["stance"])
            change = next(iter(changes[_key(point)]), None)
            extras: Row = {"subsets": subsets[_key(point)], "change": change, "stored": stored}
            extras["anchor"] = f"point-{digest(_key(point))[:8]}"
            side.points.append(_audited(_headed(point) | extras, audits[_key(point)]))
    for side in sides.values():
        side.points.sort(key=lambda point: -point["shown"] if point["audit"] else 1)
    return content


def _headed(row: Row) -> Row:
    """With the share that is `shown` first, and that its interval belongs to."""
    return row | {"shown": row["share"] if row["weighted_share"] is None else row["weighted_share"]}


def _audited(point: Row, audits: list[Row]) -> Row:
    """An audited share and its interval take the place of the model's."""
    for audit in audits:
        ends = {name: audit[name] for name in ("share_low", "share_high")}
        return point | ends | {"shown": audit["audited_share"], "audit": audit}
    return point | {"audit": None}


def _key(row: Row) -> tuple[str, str, str]:
    return row["topic"], row["stance"], row["key_point_id"]


def _by_point(rows: Iterator[Row]) -> dict[tuple[str, str, str], list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[_key(row)].append(row)
    return found
