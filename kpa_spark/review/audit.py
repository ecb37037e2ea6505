"""An audit of a run: which arguments a person is to code, and what their codes say of a count."""

import logging
from collections import defaultdict

import numpy as np

from kpa_spark.inputs.decisions import Code
from kpa_spark.review.edited import Edited
from kpa_spark.review.tables import RunTables
from kpa_spark.runs.results import Row
from kpa_spark.summary.audit import SURE, Stratum, agreement, corrected, expected_margin, note
from kpa_spark.summary.edits import Group

log = logging.getLogger(__name__)

# About that of the shipped matchers on real text, as `docs/quality.md` has it.
_USUAL_PRECISION = 0.6
_STRATUM = f"1 + (max(score) >= {SURE})::int as stratum"
# The model has learnt from the `taught` arguments, so they cannot check it, and their matches are
# right. They are stratum -1. Without a key point, a row is for all of the group's answers.
_SUMS = f"""
    with pool as (
        select arg_id, coalesce(weight, 1) as weight, arg_id in (from taught) as is_taught
        from answers where topic = $1 and stance = $2
    ), scored as (
        select arg_id, key_point_id, {_STRATUM} from edited
        where topic = $1 and stance = $2 group by arg_id, key_point_id
    )
    select key_point_id, if(is_taught, -1, stratum) as part, count(*) as size,
        sum(weight) as total, sum(weight * weight) as squares
    from (from pool join scored using (arg_id) union all by name select *, 0 as stratum from pool)
    group by all
"""
_STRATA = f"""select arg_id, key_point_id, {_STRATUM}
    from edited semi join sampled using (arg_id) group by arg_id, key_point_id"""
_WEIGHTS = """select arg_id, coalesce(weight, 1) as weight
    from answers semi join sampled using (arg_id) order by arg_id"""
_COUNTS, _SHARES = ("audited_count", "low", "high"), ("audited_share", "share_low", "share_high")
_WEIGHTED = ("audited_weighted_count", "weighted_low", "weighted_high")


def draw(tables: RunTables, size: int, seed: int = 0, group: Group | None = None) -> list[Row]:
    """So many answers of each group, in a random order. A larger sample starts with a smaller."""
    _note_taught(tables)
    pool = """select arg_id, topic, stance, text, md5(concat($1, arg_id)) as place
        from answers where arg_id not in (from taught)"""
    if group:
        query = f"{pool} and topic = $3 and stance = $4 order by place limit $2"
        return tables.rows(query, seed, size, *group)
    each = "qualify row_number() over (partition by topic, stance order by place) <= $2"
    return tables.rows(f"{pool} {each} order by topic, stance desc, place", seed, size)


def foresight(answers: int, counts: list[int], size: int) -> str:
    """What a sample of this size will buy, for the largest of these counts and a middling one."""
    if size >= answers or not counts:
        return f"Coding all {answers:,} answers makes the counts exact."
    margins = (
        f"{own:,} to about ±{expected_margin(own, answers, size, _USUAL_PRECISION):,.0f}"
        for own in dict.fromkeys([max(counts), sorted(counts)[len(counts) // 2]])
    )
    return f"Coding {size:,} of {answers:,} should fix a count of {', and one of '.join(margins)}."


def audited(run: Edited, only: Group | None = None) -> list[Row]:
    """Rows of `AUDITED`, for each key point that the codes say anything of."""
    taught, codes = _note_taught(run.tables), defaultdict[Group, dict[str, Code]](dict)
    for arg_id, code in run.codes.items():
        if arg_id not in taught and only in (None, run.groups_of[arg_id]):
            codes[run.groups_of[arg_id]][arg_id] = code
    if (used := len(taught & run.codes.keys())) and not only:
        log.warning(f"The run has learnt from {used:,} of the coded rows, so they do not check it.")
    return [row for group, own in sorted(codes.items()) for row in _of_group(run, group, own)]


def _note_taught(tables: RunTables) -> set[str]:
    tables.ids("taught", taught := set(tables.codes()))
    return taught


def _of_group(run: Edited, group: Group, codes: dict[str, Code]) -> list[Row]:
    tables, plan, rows = run.tables, run.plan, []
    tables.ids("sampled", codes)
    weights = {row["arg_id"]: row["weight"] for row in tables.rows(_WEIGHTS)}
    strata = {(row["arg_id"], row["key_point_id"]): row["stratum"] for row in tables.rows(_STRATA)}
    sums = defaultdict[tuple[str | None, int], np.ndarray](lambda: np.zeros(3))
    for row in tables.rows(_SUMS, *group):
        sums[row["key_point_id"], row["part"]] += row["size"], row["total"], row["squares"]
    made = {arg_id: plan.resolved(arg_id, code) for arg_id, code in codes.items()}
    is_weighted = bool(tables.manifest["settings"]["input"].get("weight_column"))
    for point in (point for point in plan.points.values() if point[:2] == group):
        own = point.key_point_id
        # A row says nothing of a key point that its coder was not offered.
        if seen := [i for i in weights if own in (codes[i].offered or [own])]:
            matched = [sums[own, 1], sums[own, 2]]
            sizes = [sums[None, 0] - sum(matched), *matched]
            sample = [(strata.get((i, own), 0), own in made[i], weights[i]) for i in seen]
            total = (sums[None, 0] + sums[None, -1])[1]
            rows.append(
                point._asdict() | _figures(sample, sizes, sums[own, -1], total, is_weighted)
            )
    return sorted(rows, key=lambda row: -row["audited_share"])


def _figures(
    sample: list[tuple[int, bool, float]],
    sizes: list[np.ndarray],
    known: np.ndarray,
    total: float,
    is_weighted: bool,
) -> Row:
    """Each of `sizes`, and `known`, is a number of arguments, their weights, and the squares."""
    strata, makes, weights = map(np.array, zip(*sample, strict=True))
    parts = [(size, strata == at) for at, size in enumerate(sizes)]
    plain = [Stratum(size[0], size[0], np.ones(own.sum()), makes[own]) for size, own in parts]
    heavy = [Stratum(size[1], size[2], weights[own], makes[own]) for size, own in parts]
    counts = np.array(corrected(plain)) + known[0]
    weighted = np.array(corrected(heavy)) + known[1] if is_weighted else counts
    figures = {_COUNTS: counts.round(1), _SHARES: (weighted / (total or 1)).round(6)}
    figures |= {_WEIGHTED: weighted.round(3)} if is_weighted else {}
    return (
        {n: float(v) for names, own in figures.items() for n, v in zip(names, own, strict=True)}
        | {
            name: own and round(own, 3)
            for name, own in agreement(strata > 0, makes, weights).items()
        }
        | {"count": int(known[0] + sizes[1][0] + sizes[2][0]), "checked": len(sample)}
        | {"note": note(len(sample), makes.sum(), int(sum(size[0] for size in sizes)))}
    )
