"""The user's own key points, and the topics and stances that each applies to."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pyspark.sql import SparkSession

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Wanted
from kpa_spark.inputs.groups import check_topics, usual_spellings, with_groups
from kpa_spark.inputs.reader import Table, collect_table, name_of
from kpa_spark.schema import KeyPoint, generated_id

log = logging.getLogger(__name__)

MAX_LENGTH = 1000
NAMES = ("key_point", "key_points", "key_point_text", "text")


def read_key_points(spark: SparkSession, table: Table, settings: Input) -> list[KeyPoint]:
    columns = {
        "key_point": Wanted(NAMES, required=True),
        "key_point_id": Wanted(("key_point_id", "kp_id", "id")),
        "topic": Wanted(("topic", settings.topic_column or "topic")),
        "stance": Wanted(("stance", settings.stance_column or "stance")),
        "parent_id": Wanted(("parent_id",)),
        "examples": Wanted(("examples",)),
        "theme": Wanted(("theme",)),
    }
    points: list[KeyPoint] = []
    earlier: dict[str, list[tuple[int, KeyPoint]]] = defaultdict(list)
    if (rows := collect_table(spark, table, columns)).empty:
        where = name_of(table)
        raise InputError(f"There are no key points in {where}. Add one per row, below the header.")
    for row in with_groups(rows, settings.stance_zero).to_dict("records"):
        place, wording = f"{row['file']}, line {row['line']}", row["key_point"]
        if not 0 < len(wording) <= MAX_LENGTH:
            raise InputError(
                f"{place}: the key point is empty or over {MAX_LENGTH:,} characters. Write a short "
                "one or remove the row."
            )
        topic, stance = row["topic"], row["stance"]
        point_id = row["key_point_id"] or generated_id(topic, stance, wording)
        parent, examples = row["parent_id"] or None, row["examples"] or None
        point = KeyPoint(
            topic, stance, point_id, wording, parent, None, examples, row["theme"] or None
        )
        # A summary repeats a key point that applied to several topics or stances.
        for line, other in earlier[point_id]:
            if other.key_point != wording or (other.topic, other.stance) == (topic, stance):
                raise InputError(
                    f"{place}: duplicate key point {row['key_point_id'] or wording!r}, also on "
                    f"line {line}. Remove one, or give each an id of its own."
                )
        earlier[point_id].append((row["line"], point))
        points.append(point)
    return points


def for_topics(points: Sequence[KeyPoint], topics: list[str], check: bool = True) -> list[KeyPoint]:
    """With their topics as the input spells them."""
    usual = usual_spellings(Counter(point.topic for point in points), topics)
    if check:
        check_topics(usual.values(), topics, "key points")
    return [point._replace(topic=usual[point.topic]) for point in points]


def assign(
    points: Sequence[KeyPoint], groups: Iterable[tuple[str, str]], check: bool = True
) -> list[KeyPoint]:
    """A copy of each key point for every topic and stance that it applies to.

    A key point whose own topic and stance the input has applies there alone. Otherwise an empty
    topic or stance stands for all. Arguments without a side get the points of both sides, unless
    they have points of their own.
    """
    present = set(groups)
    by_topic = defaultdict(list)
    for point in points:
        by_topic[point.topic].append(point)
    assigned = {}
    for topic, stance in sorted(present):
        offered = by_topic[topic] + [
            point for point in by_topic[""] if topic and ("", point.stance) not in present
        ]
        fitting = [
            point
            for point in offered
            if point.stance == stance or (not point.stance and (point.topic, "") not in present)
        ]
        for point in fitting or ([] if stance else offered):
            assigned[topic, stance, point.key_point_id] = point._replace(topic=topic, stance=stance)
    if check and points and not assigned:
        raise InputError("The key points are for no stance in the input. Correct their stances.")
    unused = {point.key_point_id for point in points} - {key[2] for key in assigned}
    if check and unused:
        log.warning(
            "%d key points are for a topic or stance that has no arguments, such as %s.",
            len(unused),
            min(unused),
        )
    return list(assigned.values())
