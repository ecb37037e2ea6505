"""A run's result, for the terminal."""

import csv
import io
import json
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kpa_spark.io.cells import unguard
from kpa_spark.io.files import Files
from kpa_spark.report.printable import printable

_MOST_GROUPS = 20
_MOST_POINTS = 15
_MOST_DIFFERENCES = 10


def describe(files: Files, folder: str, manifest: dict[str, Any]) -> str:
    points = defaultdict(list)
    for row in json.loads(files.read_text(f"{folder}/summary.json")):
        points[row["topic"], row["stance"]].append(row)
    groups = _read_csv(files, f"{folder}/coverage.csv")
    lines = []
    for group in groups[:_MOST_GROUPS]:
        lines += ["", *_group(group, points[group["topic"], group["stance"]])]
    if len(groups) > _MOST_GROUPS:
        lines += ["", f"... and {len(groups) - _MOST_GROUPS:,} more groups in summary.csv"]
    if "comparison.csv" in manifest["outputs"]:
        column = manifest["settings"]["output"]["compare_by"]
        lines += ["", *_differences(_read_csv(files, f"{folder}/comparison.csv"), column)]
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
    ]
    return "\n".join(map(printable, lines))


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


def _group(group: dict[str, str], points: list[dict[str, Any]]) -> Iterator[str]:
    inferred = ", inferred" if int(group["stances_inferred"]) else ""
    side = f" ({group['stance']}{inferred})" if group["stance"] else ""
    yield f"{group['topic'] or 'All arguments'}{side}"
    yield f"{int(group['arguments']):,} arguments, {float(group['coverage']):.0%} covered"
    if not points:
        yield "  No key points."
        return
    width = max(60, min(shutil.get_terminal_size().columns, 120))
    ranks = {point["key_point_id"]: point["rank"] for point in points}
    yield "   #   count  share  key point"
    for point in points[:_MOST_POINTS]:
        lead = f"{point['rank']:>4} {point['count']:>7,} {point['share']:>6.0%}  "
        notes = f" [under {ranks[point['parent_id']]}]" if point["parent_id"] else ""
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
            lead = f"{indent}  warrant: "
            yield from textwrap.wrap(
                point["warrant"], width, initial_indent=lead, subsequent_indent=" " * len(lead)
            )
    if len(points) > _MOST_POINTS:
        yield f"  ... and {len(points) - _MOST_POINTS:,} more in summary.csv"


def _differences(rows: list[dict[str, str]], column: str) -> Iterator[str]:
    found = sorted((row for row in rows if row["difference"]), key=lambda r: float(r["q_value"]))
    yield f"Differences by {column} beyond chance: {len(found)}. All shares are in comparison.csv"
    for row in found[:_MOST_DIFFERENCES]:
        subset, share = row["subset"] or "(empty)", float(row["share"])
        yield f"  {row['difference']} in {subset} ({share:.0%}): {row['key_point']}"


def _read_csv(files: Files, path: str) -> list[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(files.read_text(path), newline=""))
    return [{name: unguard(cell) for name, cell in row.items()} for row in rows]
