"""The summary and the comparison of an edited run, counted as `summary/` counts them on Spark."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from kpa_spark.config import listed
from kpa_spark.inputs.columns import Name, Wanted, locate
from kpa_spark.review.edited import Edited
from kpa_spark.review.tables import POINT_COLUMNS, RunTables
from kpa_spark.runs.results import Row
from kpa_spark.schema import COMPARISON, GROUP, POINT, SUMMARY
from kpa_spark.summary.compare import COUNTS, SIZES, SUBSET, with_tests
from kpa_spark.summary.intervals import wilson
from kpa_spark.summary.reviewed import lineages

_COVERAGE = """
    select topic, stance, count(*) as arguments, count(*) filter (non_answer) as non_answers,
        count(*) filter (arg_id in (select arg_id from edited)) as matched,
        count(distinct text_id) filter (not non_answer) as distinct_texts,
        count(*) filter (stance_inferred) as stances_inferred,
        round(sum(weight) filter (not non_answer), 6) as weighted_answers,
        round(sum(weight) filter (not non_answer) ^ 2
            / nullif(sum(weight ^ 2) filter (not non_answer), 0), 6) as effective_size
    from arguments group by topic, stance order by topic, stance desc
"""
# Of the arguments that match any of the key points in a `bag`.
_COUNTS = """
    select topic, stance, bag, count(*) as count, count(distinct text_id) as texts,
        coalesce(sum(weight), 0) as weight
    from (select distinct topic, stance, bag, arg_id
        from edited join bags using (topic, stance, key_point_id))
    join (select arg_id, text_id, weight from arguments) using (arg_id) group by all
"""
# The quotes that a point had come first, and then its surest matches, each wording once.
_QUOTES = """
    with offers as (
        from best left join quoted using (topic, stance, key_point_id, arg_id)
        qualify 1 = row_number() over (
            partition by topic, stance, key_point_id, lower(sentence)
            order by place nulls last, score desc, arg_id)
    )
    select topic, stance, key_point_id, arg_id, sentence, score from offers
    qualify row_number() over (
        partition by topic, stance, key_point_id order by place nulls last, score desc, arg_id
    ) <= ? order by place nulls last, score desc, arg_id
"""
_SUMS = """
    select {keys}, sum(n)::bigint, count(*), sum(w), sum(squares), sum(w / n), sum((w / n) ^ 2)
    from (select {keys}, text_id, count(*) as n, sum(weight) as w, sum(weight ^ 2) as squares
        from {rows} group by all) group by all
"""


def summary_rows(run: Edited) -> Iterator[Row]:
    """As `add_summary` takes them."""
    tables, output = run.tables, run.tables.manifest["settings"]["output"]
    above = dict(zip(run.plan.points, lineages(run.plan), strict=True))
    bags, by_group = [], defaultdict(list)
    for key, point in run.plan.points.items():
        trees = [f"tree {own}" for own in (key[2], *above[key])]
        bags += [(*key, bag) for bag in (f"point {key[2]}", f"theme {point.theme}", *trees)]
        by_group[key[:2]].append(point)
    tables.small("bags", POINT_COLUMNS | {"bag": "string"}, bags)
    counts = defaultdict[tuple[str, ...], Row](lambda: {"count": 0, "texts": 0, "weight": 0.0})
    counts |= {(row["topic"], row["stance"], row["bag"]): row for row in tables.rows(_COUNTS)}
    quotes, order = _quotes(run, output["quotes"]), ["weighted_count", "count", "distinct_count"]
    order = order if output["rank_by"] == "count" else order[::-1]
    for group in tables.rows(_COVERAGE):
        base, name = group["arguments"] - group["non_answers"], (group["topic"], group["stance"])
        group["coverage"], rows = round(group["matched"] / max(1, base), 6), []
        for point in by_group[name]:
            key, theme = point[:3], counts[*name, f"theme {point.theme}"]
            row: Row = dict.fromkeys(SUMMARY) | tables.summary.get(key, {}) | point._asdict()
            row |= _shares(counts[*name, f"point {key[2]}"], group)
            row |= {"base": base, "subtree_count": counts[*name, f"tree {key[2]}"]["count"]}
            row |= {"quotes": quotes[key], "parent_id": next(iter(above[key]), None)}
            row |= {"theme_arguments": theme["count"], "theme_weight": theme["weight"]}
            rows.append(
                row | {"estimated": False, "stance_inferred": group["stances_inferred"] > 0}
            )
        rows.sort(key=lambda r: (*(-(r[n] or 0) for n in order), r["key_point"], r["key_point_id"]))
        for rank, row in enumerate(rows, 1):
            matches = sum(own["count"] for own in rows if own["theme"] == row["theme"])
            yield group | row | {"rank": rank, "theme_matches": matches}
        if not rows:
            yield dict.fromkeys(SUMMARY) | group


def comparison(tables: RunTables, points: list[Row]) -> pd.DataFrame:
    """`COMPARISON`, by the columns that the run was compared by."""
    output = tables.manifest["settings"]["output"]
    tables.register("subsets", _subsets(tables, listed(output["compare_by"])))
    rows, keys = "answers join subsets using (arg_id)", "topic, stance, header, cell"
    sizes = tables.frame(_SUMS.format(keys=keys, rows=rows))
    rows += " join (select distinct arg_id, key_point_id from edited) using (arg_id)"
    counts = tables.frame(_SUMS.format(keys=f"{keys}, key_point_id", rows=rows))
    sizes.columns = pd.Index([*SUBSET, *SIZES.split()])
    counts.columns = pd.Index([*SUBSET, "key_point_id", *COUNTS.split()])
    table = pd.DataFrame(points, columns=[*POINT, "rank", "key_point"]).merge(sizes, on=GROUP)
    table = table.merge(counts, how="left").fillna({"count": 0, "distinct_count": 0})
    found = with_tests(table, output.get("min_subset", 5))[list(COMPARISON)]
    order = [*GROUP, "column", "rank", "subset"]
    found = found.sort_values(order, ascending=[name != "stance" for name in order])
    found = found.astype({name: "Int64" for name, kind in COMPARISON.items() if kind == "long"})
    return found.astype(object).where(found.notna(), None)


def _subsets(tables: RunTables, columns: list[str]) -> pd.DataFrame:
    """An earlier release kept no coded table, but compared only one column."""
    found, values = tables.frame("select arg_id, respondent_id, subset from arguments"), {}
    if coded := tables.manifest.get("coded"):
        header = [Name(name).also(label) for name, label in coded["labels"].items()]
        places = locate({own: Wanted((), given=own) for own in columns}, header, "The input")
        table = tables.dataset("coded")
        ids, *names = (table.schema.names[at] for at in (len(header), *places.values()))
        cells = table.to_table(columns=list({ids, *names})).to_pandas()
        cells = cells.dropna(subset=ids).set_index(ids).loc[found["respondent_id"]].fillna("")
        for column, name in zip(places, names, strict=True):
            values[column] = [" ".join(cell.split()) for cell in cells[name]]
    ids = found[["arg_id"]]
    return pd.concat(
        ids.assign(header=own, cell=values.get(own, found["subset"])) for own in columns
    )


def _shares(own: Row, group: Row) -> Row:
    size = max(1, group["arguments"] - group["non_answers"])
    share = own["count"] / size
    found = {"share": share, "distinct_share": own["texts"] / max(1, group["distinct_texts"])}
    if (total := group["weighted_answers"]) is not None:
        size, share = group["effective_size"], min(1, own["weight"] / (total or 1))
        found |= {"weighted_count": own["weight"], "weighted_share": share}
    low, high = wilson(share * size, size) if size else (0, 1)
    found |= {"share_low": max(0.0, low), "share_high": min(1.0, high)}
    counts = {"count": own["count"], "distinct_count": own["texts"]}
    return {name: round(float(value), 6) for name, value in found.items()} | counts


def _quotes(run: Edited, wanted: int) -> dict[tuple[str, ...], list[Row]]:
    places: dict[tuple[str, ...], int] = {}
    for key, row in run.tables.summary.items():
        if target := run.plan.targets[key]:
            for at, quote in enumerate(row["quotes"]):
                places.setdefault((*key[:2], target, quote["arg_id"]), 2 * at + (target != key[2]))
    columns = POINT_COLUMNS | {"arg_id": "string", "place": "long"}
    run.tables.small("quoted", columns, [(*key, at) for key, at in places.items()])
    found = defaultdict(list)
    for row in run.tables.rows(_QUOTES, wanted):
        found[tuple(row.pop(name) for name in POINT)].append(row)
    return found
