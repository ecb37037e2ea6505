"""`summary.md`, for pasting."""

import html
import re

from kpa_spark.report.content import Content, Side
from kpa_spark.report.page import percent
from kpa_spark.report.printable import printable

_MOST_POINTS = 2000


def markdown(content: Content) -> str:
    counts, topics = content.manifest["counts"], content.first_topics(_MOST_POINTS)
    lines = [
        "# Key points",
        "",
        f"{counts['rows_kept']:,} arguments, of which {counts['arguments_matched']:,} match a key "
        "point. A model made the matches, and an argument can make several points. Counts are "
        "unchecked, unless they are marked.",
    ]
    lines += ["", "Shares are weighted, and counts are not."] * content.is_weighted
    lines += [f"\n> {_text(warning)}" for warning in content.manifest["warnings"]]
    for topic in topics:
        lines += ["", f"## {_text(topic.name or 'All arguments')}"]
        for side in topic.sides:
            lines += _side(side)
    if left := content.topic_count - len(topics):
        lines += ["", f"{left:,} smaller topics are only in summary.csv."]
    return "\n".join(lines) + "\n"


def _side(side: Side) -> list[str]:
    group = side.coverage
    name = f"**{group['stance'].title()}:** " if group["stance"] else ""
    inferred = " A model inferred stances." if group["stances_inferred"] else ""
    about = f"{side.size}, {percent(group['coverage'])} covered.{inferred}"
    lines = ["", name + about]
    if side.points:
        lines += [
            "",
            "| # | Key point | Count | Share | 95% interval | Quote | Theme |",
            "|--:|---|--:|--:|--:|---|---|",
        ]
    for point in (point for family in side.nested() for point in family):
        roughly = "≈ " if point.get("estimated") else ""
        wording = "↳ " * point["depth"] + _text(point["key_point"])
        kind = f"{point['warrant_wording']} " if point.get("warrant_wording") else ""
        wording += f" ({kind}warrant: {_text(point['warrant'])})" if point.get("warrant") else ""
        wording += " (checked)" * bool(audit := point["audit"])
        cells = [
            str(point["rank"]),
            wording,
            f"{audit['audited_count']:,.0f}" if audit else f"{roughly}{point['count']:,}",
            roughly + percent(point["shown"]),
            f"{percent(point['share_low'])} to {percent(point['share_high'])}",
            " ".join(_text(quote["sentence"]) for quote in point["quotes"][:1]),
            _text(point["theme"] or ""),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def _text(text: str) -> str:
    """Nothing in it is markup, a link or a cell's end."""
    escaped = re.sub(r"[\\`*_\[\]|~#$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return html.escape(escaped, quote=False)
