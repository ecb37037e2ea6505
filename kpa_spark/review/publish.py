"""Write an edited or audited run as a new run folder. The run that it comes from is only read."""

import logging
from datetime import UTC, datetime
from functools import partial
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import CODE_COLUMNS, Code, code_rows, read_edits
from kpa_spark.report.content import Side
from kpa_spark.report.files import add_reports
from kpa_spark.report.passages import CONTEXT, LONGEST_SENTENCE, LONGEST_UNMATCHED, MARGIN
from kpa_spark.review.audit import audited
from kpa_spark.review.edited import Edited
from kpa_spark.review.recode import add_coded
from kpa_spark.review.recount import comparison, summary_rows
from kpa_spark.review.tables import POINT_COLUMNS, RunTables, arrow_schema
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.folder import CACHE, RunFolder
from kpa_spark.runs.manifest import read_manifest
from kpa_spark.runs.outputs import MAX_CSV_ROWS, Outputs
from kpa_spark.runs.results import AUDIT, CODES, REVIEW, UNREVIEWED, read_mask
from kpa_spark.schema import AUDITED, KEPT_ARGUMENTS, MATCHES, POINT, UNMATCHED
from kpa_spark.summary.reviewed import add_review
from kpa_spark.summary.write import OUTPUTS, add_summary

log = logging.getLogger(__name__)

# No edit changes these. The others that a run may have would be out of date.
_COPIED = ("rejects", "rejects.csv", "campaigns.csv", CACHE, CODES, UNREVIEWED)
_OUTDATED = ("changes.csv", "predictions", "predictions.json", "key_points.csv")
_QUOTES = f"""
    with drawn as (
        select *, least(start, {CONTEXT + MARGIN}) as before,
            least("end" - start, {LONGEST_SENTENCE}) as size,
            row_number() over (
                partition by topic, stance, key_point_id order by chosen nulls last, md5(arg_id)
            ) as place
        from best semi join shown using (topic, stance, key_point_id)
        left join picked using (topic, stance, key_point_id, arg_id) qualify place <= ?
    )
    select drawn.topic, drawn.stance, key_point_id, place, arg_id, score, before, size,
        substring(text, start - before + 1, size + {2 * (CONTEXT + MARGIN)})
    from drawn join arguments using (arg_id)
"""
_UNMATCHED = f"""
    select topic, stance,
        row_number() over (partition by topic, stance order by md5(arg_id)) as place,
        left(text, {LONGEST_UNMATCHED + MARGIN})
    from answers anti join edited using (arg_id) qualify place <= ?
"""


def publish(run: Edited, out: str, overwrite: bool = False) -> dict[str, Any]:
    """Gives the new run's manifest."""
    tables, files, manifest = run.tables, run.tables.files, dict(run.tables.manifest)
    if files.lies_in(out, tables.folder):
        raise InputError("--out lies in the run, which is never altered. Name another.")
    for warning in (warnings := _warnings(run)):
        log.warning(warning)
    codes = {
        i: Code(tuple(sorted(run.plan.resolved(i, c))), c.offered) for i, c in run.codes.items()
    }
    decided = [edit[:-1] for edit in run.edits], sorted(codes.items())
    manifest |= {"fingerprint": digest([manifest["fingerprint"], decided]), "checksums": {}}
    manifest["warnings"] = manifest["warnings"] + warnings
    manifest["finished_at"] = datetime.now(UTC).isoformat(timespec="seconds")
    with RunFolder(None, out, overwrite) as folder:
        if folder.begin(manifest["fingerprint"], OUTPUTS):
            redacts = manifest["settings"]["output"].get("redact")
            outputs = Outputs(folder, read_mask(files, tables.folder) if redacts else None)
            for name in filter(tables.has, _COPIED + _OUTDATED * (not run.edits)):
                folder.add_copy(name, f"{tables.folder}/{name}")
            counts = _add_tables(run, outputs, manifest) | _add_decisions(run, codes, outputs)
            manifest["counts"] = manifest["counts"] | counts
            add_reports(partial(_draw, tables), folder, folder.new, manifest)
            folder.publish(manifest)
    return read_manifest(files, folder.path)


def _warnings(run: Edited) -> list[str]:
    found = run.plan.warnings()
    if run.edits and (lost := ", ".join(filter(run.tables.has, _OUTDATED))):
        found.append(f"Left out what the edits outdate: {lost}. A run with --review writes it.")
    if any(row["estimated"] for row in run.tables.summary.values()):
        found.append("The run's counts were estimates. The new run counts its matches.")
    return found


def _add_decisions(run: Edited, codes: dict[str, Code], outputs: Outputs) -> dict[str, int]:
    tables, audits = run.tables, audited(run)
    if audits:
        outputs.add_rows(AUDIT, CODE_COLUMNS, code_rows(codes))
        outputs.add_rows("audited.csv", AUDITED, (map(row.get, AUDITED) for row in audits))
    earlier = read_edits(tables.files, f"{tables.folder}/{REVIEW}") if tables.has(REVIEW) else []
    if applied := earlier + [own for own in run.edits if own not in dict(run.plan.skipped)]:
        add_review(outputs, applied, None if tables.has(UNREVIEWED) else tables.points)
    in_order = sorted(audits, key=lambda row: row["checked"])
    most = {(row["topic"], row["stance"]): row["checked"] for row in in_order}
    return {"arguments_audited": sum(most.values())}


def _add_tables(run: Edited, outputs: Outputs, manifest: dict[str, Any]) -> dict[str, int]:
    tables, output, rows = run.tables, manifest["settings"]["output"], list(summary_rows(run))
    points = [row for row in rows if row["rank"]]
    if output["compare_by"] and points:
        found = comparison(tables, points)
        outputs.add_rows("comparison.csv", found.columns, found.itertuples(index=False))
    totals, _ = add_summary(rows, outputs, output["quotes"])
    for name, columns, query in (
        ("arguments", KEPT_ARGUMENTS, "from arguments"),
        ("matches", MATCHES, "from best"),
        (
            "unmatched",
            UNMATCHED,
            "from arguments anti join edited using (arg_id) order by file, line",
        ),
    ):
        table = tables.arrow(query).select(list(columns)).cast(arrow_schema(columns))
        outputs.folder.add_arrow(name, table)
    if len(table) <= MAX_CSV_ROWS:
        outputs.add_rows("unmatched.csv", UNMATCHED, (row.values() for row in table.to_pylist()))
    if "coded" in manifest:
        manifest["coded"] = manifest["coded"] | {"codes": add_coded(tables, points, outputs)}
    named = {name: totals[name] for name in ("non_answers", "key_points")}
    return named | {"arguments_matched": totals["matched"]}


def _draw(tables: RunTables, _: str, sides: list[Side], each: int, others: int) -> list[list[Any]]:
    points = [point["stored"] for side in sides for point in side.points]
    picked = [
        (*map(p.get, POINT), q["arg_id"], at) for p in points for at, q in enumerate(p["quotes"])
    ]
    tables.small("shown", POINT_COLUMNS, (map(point.get, POINT) for point in points))
    tables.small("picked", POINT_COLUMNS | {"arg_id": "string", "chosen": "long"}, picked)
    drawn = tables.rows(_QUOTES, each), tables.rows(_UNMATCHED, others)
    return [[tuple(row.values()) for row in rows] for rows in drawn]
