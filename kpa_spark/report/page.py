"""`report.html`, and the smaller view that a notebook shows."""

import base64
import hashlib
import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from kpa_spark.prepare.text.language import ENGLISH, languages_of
from kpa_spark.report.content import MOST_TOPICS, Content, Topic
from kpa_spark.report.passages import Draw, read_passages
from kpa_spark.runs.masks import Mask
from kpa_spark.runs.results import Row

MAX_BYTES = 9_500_000
_TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Room:
    """How much a page shows. It is halved until the page is small enough."""

    listed_topics: int = MOST_TOPICS
    points: int = 1200
    points_per_side: int = 300
    quotes: int = 3600
    unmatched: int = 1500
    subsets: int = 12
    campaigns: int = 20

    def halved(self) -> "Room":
        return Room(*(max(1, size // 2) for size in vars(self).values()))


def report_page(draw: Draw, content: Content) -> str:
    room, script = Room(), (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    while True:
        topics = _within(content, room)
        sides = [side for topic in topics for side in topic.sides]
        counts = [point["count"] for side in sides for point in side.points]
        left = [side.coverage["answers"] - side.coverage["matched"] for side in sides]
        each, others = _fair_share(counts, room.quotes), _fair_share(left, room.unmatched)
        each *= content.manifest["settings"]["output"]["quotes"] > 0
        quotes, unmatched = read_passages(draw, content.folder, sides, each, others, content.mask)
        is_whole = each >= max(counts, default=0) and (each and others) >= max(left, default=0)
        page = _render(
            "report.html",
            content=content,
            topics=topics,
            room=room,
            quotes=quotes,
            unmatched=unmatched if each else {},
            is_whole=is_whole and len(topics) == content.topic_count,
            script=script,
            script_hash=script_hash,
        )
        if len(page.encode()) <= MAX_BYTES or room == room.halved():
            return page
        room = room.halved()


def notebook_view(content: Content) -> str:
    topics = _within(content, Room(points=200, points_per_side=15))
    return _render("notebook.html", content=content, topics=topics)


def scores_view(manifest: dict[str, Any], tables: list[list[Row]]) -> str:
    masked = Mask()(tables) if manifest["settings"]["output"].get("redact") else tables
    return _render("scores.html", manifest=manifest, tables=masked)


def _fair_share(sizes: list[int], room: int) -> int:
    """The most that each may show, so that all of them fit."""
    limits = range(1, max(sizes, default=0) + 1)
    return max(1, bisect_right(limits, room, key=lambda most: sum(min(n, most) for n in sizes)))


def _within(content: Content, room: Room) -> list[Topic]:
    def cut(topic: Topic) -> Topic:
        sides = [
            replace(side, points=side.points[: room.points_per_side], all_points=len(side.points))
            for side in topic.sides
        ]
        return replace(topic, sides=sides)

    return replace(content, topics=list(map(cut, content.topics))).first_topics(room.points)


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def _signed(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "\u2212")


def _language(manifest: dict[str, Any], text: str) -> Markup:
    """The attributes of a user's text, by which a browser picks its font, voice and direction."""
    settings, others = manifest.get("settings", {}), manifest.get("other_languages")
    if not (
        others and (settings.get("multilingual") or settings["text"]["other_languages"] == "keep")
    ):
        return Markup("")
    english = manifest["counts"]["rows_kept"] - sum(others.values())
    [language] = languages_of([text], {**others, ENGLISH: max(1, english)})
    return Markup(' lang="{}" dir="auto"').format(language)


def _render(name: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": "{:,}".format, "signed": _signed}
    environment.filters["lang"] = partial(
        _language, values["content"].manifest if "content" in values else {}
    )
    page = environment.get_template(name).render(**values)
    # Control characters are not allowed in HTML, and those for direction could reorder the page.
    return re.sub(r"[\x00-\x08\x0b\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]", " ", page)
