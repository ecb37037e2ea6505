"""Review and audit by files, without the page. Each function gives what the command prints."""

from itertools import groupby, islice
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import read_codes, read_edits
from kpa_spark.report.printable import printable
from kpa_spark.review.audit import draw, foresight
from kpa_spark.review.edited import Edited
from kpa_spark.review.publish import publish
from kpa_spark.review.views import key_points
from kpa_spark.runs.cells import csv_text
from kpa_spark.runs.manifest import MANIFEST
from kpa_spark.runs.masks import masked_messages
from kpa_spark.runs.results import AUDIT, Row, read_csv, read_mask
from kpa_spark.schema import CODEBOOK

_SAMPLE = ["arg_id", "topic", "stance", "text", "key_point_ids"]
_MOST_GROUPS, _MOST_POINTS = 20, 15


def apply_edits(path: str, review: str, out: str, overwrite: bool) -> str:
    run = Edited(path)
    with masked_messages(_redacts(run)):
        run.update(edits := read_edits(run.tables.files, review), run.earlier_codes())
        left = publish(run, out, overwrite)["counts"]["key_points"]
    made = len(edits) - len(run.plan.skipped)
    return f"{made:,} of {len(edits):,} edits made, leaving {left:,} key points.\n{_done(out)}"


def write_sample(path: str, size: int, seed: int, out: str, overwrite: bool) -> str:
    if size < 1:
        raise InputError("--size must be at least 1. About 100 is a good start.")
    run, file = Edited(path), f"{out.rstrip('/')}/{AUDIT}"
    tables, files = run.tables, run.tables.files
    if files.lies_in(out, tables.folder) or files.exists(f"{out}/{MANIFEST}"):
        raise InputError("--out is a run, or lies in one. Name a new folder for the sample.")
    if files.exists(file) and not overwrite:
        raise InputError(f"{file} may hold codes. Name another --out, or pass --overwrite.")
    mask: Any = read_mask(files, tables.folder) if _redacts(run) else dict
    # In the order of their wordings, so that a coder learns nothing of the counts.
    points = [own._asdict() for own in sorted(tables.points, key=lambda p: (*p[:2], p.key_point))]
    sample, lines = draw(tables, size, seed), []
    for name, columns, rows in ((AUDIT, _SAMPLE, sample), ("codebook.csv", [*CODEBOOK], points)):
        cells = (map(row.get, columns) for row in map(mask, rows))
        files.write_text(f"{out}/{name}", csv_text(columns, cells))
    for topic, stance in tables.groups[:_MOST_GROUPS]:
        found = key_points(run, (topic, stance))
        bought = foresight(found["answers"], [own["count"] for own in found["points"]], size)
        lines += [_heading(mask({"topic": topic, "stance": stance})), f"  {bought}"]
    lines += [
        f"{len(sample):,} answers are in {file}.",
        "In key_point_ids, write each one's ids from codebook.csv, or none. Then run:",
        f"  kpa audit {path} --codes {file} --out DIR",
    ]
    return "\n".join(map(printable, lines))


def apply_codes(path: str, file: str, out: str, overwrite: bool) -> str:
    run = Edited(path)
    with masked_messages(_redacts(run)):
        if (codes := read_codes(run.tables.files, file)).keys() <= run.tables.codes().keys():
            raise InputError(
                f"{file} has no row that the run has not learnt from, so it cannot check the run. "
                "Draw a sample with kpa audit --size."
            )
        run.update([], codes)
        publish(run, out, overwrite)
    lines, groups = [], groupby(read_csv(run.tables.files, out, "audited"), _heading)
    for heading, rows in islice(groups, _MOST_GROUPS):
        lines += [heading, "   model  audited      95% interval"]
        for row in islice(rows, _MOST_POINTS):
            counts = f"{row['count']:>8,} {row['audited_count']:>8,.0f}"
            interval, mark = f"{row['low']:,.0f} to {row['high']:,.0f}", " *" * bool(row["note"])
            lines.append(f"{counts} {interval:>17}  {row['key_point']}{mark}")
        lines.append("")
    lines += ["* The sample is too small to say much of it."] * any(" *" in own for own in lines)
    return "\n".join(map(printable, [*lines, _done(out)]))


def _heading(row: Row) -> str:
    return (row["topic"] or "All answers") + f" ({row['stance']})" * bool(row["stance"])


def _redacts(run: Edited) -> bool:
    return bool(run.tables.manifest["settings"]["output"].get("redact"))


def _done(out: str) -> str:
    return f"To read the new run, open {out.rstrip('/')}/report.html"
