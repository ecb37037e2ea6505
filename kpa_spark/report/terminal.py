"""A run's result, for the terminal."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kpa_spark.report.content import Content, Side, read_content
from kpa_spark.report.printable import printable
from kpa_spark.spark.files import Files

_MOST_GROUPS = 20
_MOST_POINTS = 15
_MOST_THEMES = 10
_MOST_DIFFERENCES = 10


def describe(files: Files, folder: str, manifest: dict[str, Any]) -> str:
    content = read_content(files, folder, manifest, redacts=False)
    sides = [side for topic in content.topics for side in topic.sides]
    lines = [line for side in sides[:_MOST_GROUPS] for line in ("", *_group(side))]
    if content.group_count > _MOST_GROUPS:
        lines += ["", f"... and {content.group_count - _MOST_GROUPS:,} more groups in summary.csv"]
    lines += _differences(content)
    if changes := Counter(row["change"] for row in content.rows("changes")):
        moves = ", ".join(
            f"{changes[kind]:,} {kind}" for kind in ("new", "reworded", "rising", "falling", "gone")
        )
        lines += ["", f"Key points since the previous run: {moves}. See changes.csv"]
    counts = manifest["counts"]
    if scorer := manifest.get("warrant_scorer"):
        found = (
            f"{counts['warrants_found']:,} of {counts['key_points']:,} key points have a warrant"
        )
        lines += ["", f"{found}. Scorer: {scorer}"]
    lines += [
        "",
        f"{counts['rows_read']:,} rows read, {counts['rows_rejected']:,} rejected, "
        f"{counts['arguments_matched']:,} matched. The result is in {folder}",
        f"To read it, open {folder.rstrip('/')}/report.html",
    ]
    return "\n".join(map(printable, lines))


def describe_comparison(files: Files, folder: str, manifest: dict[str, Any]) -> str:
    lines = _differences(read_content(files, folder, manifest, redacts=False))
    return "\n".join(
        map(printable, [*lines, "", f"To read it, open {folder.rstrip('/')}/report.html"])
    )


def describe_warrants(folder: str, manifest: dict[str, Any]) -> str:
    counts = manifest["counts"]
    lines = [f"Scorer: {manifest['warrant_scorer']}"]
    if labelled := counts["choices_labelled"]:
        right = counts["choices_right"]
        lines.append(
            f"{right:,} of {labelled:,} labelled choices are right ({right / labelled:.1%})"
        )
    ranked = counts["rows_kept"] - counts["choices"]
    lines.append(
        f"{counts['rows_read']:,} rows read, {counts['rows_rejected']:,} rejected, "
        f"{counts['choices']:,} choices made, {ranked:,} ranked. The result is in {folder}"
    )
    return "\n".join(map(printable, lines))


def describe_plan(counts: dict[str, int], seconds: float) -> str:
    labels = {
        "rows_read": "rows read",
        "rows_rejected": "rows rejected",
        "stances_to_infer": "stances to infer",
        "sentences": "distinct sentences to encode",
        "key_points": "key points, given or expected",
        "pairs_possible": "pairs possible",
        "pairs_after_pruning": "pairs expected after pruning",
        "pairs_scored": "pairs expected for RoBERTa",
        "llm_calls": "calls expected to the LLM",
        "llm_tokens_sent": "tokens expected to be sent to it",
        "llm_tokens_received": "tokens expected back",
    }
    size, unit = (3600, "hours") if seconds > 7200 else (60, "minutes")
    size, unit = (size, unit) if seconds > 120 else (1, "seconds")
    lines = [f"{counts[name]:>15,}  {label}" for name, label in labels.items() if name in counts]
    lines += [
        f"Expected time: about {seconds / size:,.0f} {unit}, from a short trial of the models.",
        "That leaves out warrants, an LLM, and what --previous would save. Nothing was written.",
    ]
    return "\n".join(lines)


def _group(of: Side) -> Iterator[str]:
    group, points = of.coverage, of.points
    inferred = ", inferred" if group["stances_inferred"] else ""
    side = f" ({group['stance']}{inferred})" if group["stance"] else ""
    yield f"{group['topic'] or 'All arguments'}{side}"
    yield f"{of.size}, {group['coverage']:.0%} covered"
    if not points:
        yield "  No key points."
        return
    width = max(60, min(shutil.get_terminal_size().columns, 120))
    ranks = {point["key_point_id"]: point["rank"] for point in points}
    if of.themes:
        shares = [f"{row['theme']} {row['shown']:.0%}" for row in of.themes[:_MOST_THEMES]]
        more = [f"{len(of.themes) - len(shares)} more"] * (len(of.themes) > len(shares))
        yield from textwrap.wrap(
            f"Themes: {', '.join(shares + more)}", width, subsequent_indent="  "
        )
    weighted = " (shares are weighted)" * (points[0]["weighted_share"] is not None)
    yield f"   #   count  share  key point{weighted}"
    for point in points[:_MOST_POINTS]:
        lead = f"{point['rank']:>4} {point['count']:>7,} {point['shown']:>6.0%}  "
        notes = f" [{point['theme']}]" if point["theme"] else ""
        notes += f" [under {ranks[point['parent_id']]}]" if point["parent_id"] else ""
        if point.get("estimated"):
            notes += f" [estimate: {point['share_low']:.1%} to {point['share_high']:.1%}]"
        if point["distinct_count"] < 0.8 * point["count"]:
            notes += f" [{point['distinct_count']:,} distinct]"
        indent = " " * len(lead)
        yield from textwrap.wrap(
            point["key_point"] + notes, width, initial_indent=lead, subsequent_indent=indent
        )
        for quote in point["quotes"][:1]:
            short = textwrap.shorten(quote["sentence"], width - len(lead) - 4, placeholder=" ...")
            yield f'{indent}  "{short}"'
        if point.get("warrant"):
            kind = point.get("warrant_wording")
            lead = f"{indent}  warrant{f' ({kind})' if kind else ''}: "
            yield from textwrap.wrap(
                point["warrant"], width, initial_indent=lead, subsequent_indent=" " * len(lead)
            )
    if len(points) > _MOST_POINTS:
        yield f"  ... and {len(points) - _MOST_POINTS:,} more in summary.csv"


def _differences(content: Content) -> Iterator[str]:
    flagged = sorted(
        (row for row in content.subsets() if row["difference"]), key=lambda r: r["q_value"]
    )
    for column in content.compared:
        found = [row for row in flagged if row["column"] == column]
        yield ""
        yield f"Differences by {column} beyond chance: {len(found)}. See comparison.csv"
        for row in found[:_MOST_DIFFERENCES]:
            subset, share = row["subset"] or "(empty)", row["shown"]
            yield f"  {row['difference']} in {subset} ({share:.0%}): {row['key_point']}"
