"""What the review page shows of a run, as plain data."""

from itertools import combinations, islice

from kpa_spark.prepare.text.tokens import overlap, stems
from kpa_spark.review.audit import audited, draw, foresight
from kpa_spark.review.edited import Edited
from kpa_spark.review.finder import SAMPLED
from kpa_spark.runs.results import Row
from kpa_spark.schema import KeyPoint, generated_id
from kpa_spark.summary.edits import Group

_LISTED, _LONGEST, _LEAST_LIKENESS, _MOST_COMPARED = 15, 3000, 0.2, 300
_IN_GROUP = "topic = $1 and stance = $2"
_PAIRS = f"(select distinct arg_id, key_point_id from edited where {_IN_GROUP})"
_FOLDED = "lower(strip_accents(replace({}, chr(8217), chr(39))))"
_SIZES = (50, 100, 200, 400)


def key_points(run: Edited, group: Group) -> Row:
    query = f"""select key_point_id, count(distinct arg_id) as count
        from edited where {_IN_GROUP} group by rollup (key_point_id)"""
    counts = {row["key_point_id"]: row["count"] for row in run.tables.rows(query, *group)}
    points = [
        point._asdict() | {"count": counts.get(point.key_point_id, 0)}
        for point in run.plan.points.values()
        if point[:2] == group
    ]
    points.sort(key=lambda own: (-own["count"], own["key_point"]))
    return {"answers": run.finder.size(group), "matched": counts[None], "points": points}


def least_sure(run: Edited, group: Group, point: str) -> list[Row]:
    query = f"""select arg_id, max(score) as best, arg_max(sentence, score) as sentence from edited
        where {_IN_GROUP} and key_point_id = $3 group by all
        order by best, arg_id limit {_LISTED}"""
    return _with_texts(run, run.tables.rows(query, *group, point))


def nearest_misses(run: Edited, group: Group, point: str) -> list[Row]:
    if not (own := run.plan.points.get((*group, point))):
        return []
    query = f"select arg_id from edited where {_IN_GROUP} and key_point_id = $3"
    decided = set(run.tables.arrow(query, *group, point)["arg_id"].to_pylist())
    decided |= {arg_id for key, arg_id in run.plan.verdicts if key == own[:3]}
    missed = (row for row in run.finder.nearest(own) if row["arg_id"] not in decided)
    return _with_texts(run, list(islice(missed, _LISTED)))


def repeats(run: Edited, group: Group) -> list[Row]:
    """Pairs of key points that share their words, their examples' words or their arguments."""
    points, topic = key_points(run, group)["points"][:_MOST_COMPARED], stems(group[0])
    query = f"""select a.key_point_id as one, b.key_point_id as other, count(*) as shared
        from {_PAIRS} as a join {_PAIRS} as b using (arg_id) group by all"""
    shared = {(row["one"], row["other"]): row["shared"] for row in run.tables.rows(query, *group)}
    words = [
        [stems(own[name] or "") - topic for name in ("key_point", "examples")] for own in points
    ]
    pairs = []
    for (first, said), (second, also) in combinations(zip(points, words, strict=True), 2):
        both = shared.get((first["key_point_id"], second["key_point_id"]), 0)
        likeness = (sum(map(overlap, said, also)) + both / max(1, second["count"])) / 3
        if likeness >= _LEAST_LIKENESS:
            pairs.append({"points": [first, second], "shared": both, "likeness": likeness})
    return sorted(pairs, key=lambda pair: -pair["likeness"])[:_LISTED]


def answers(run: Edited, group: Group, words: str, unmatched: bool, start: int) -> Row:
    """A page of those that hold all the words, whatever their case and accents."""
    wanted = words.split()[:10]
    holds = (f" and contains(plain, {_FOLDED.format(f'${at + 3}')})" for at in range(len(wanted)))
    source = f"(select *, {_FOLDED.format('text')} as plain from answers)"
    source += " anti join edited using (arg_id)" * unmatched
    query = f"""select arg_id, left(text, {_LONGEST}) as text, count(*) over () as found
        from {source} where {_IN_GROUP}{"".join(holds)}
        order by file, line, arg_id limit {2 * _LISTED} offset {start:d}"""
    rows = run.tables.rows(query, *group, *wanted)
    run.tables.ids("listed", [row["arg_id"] for row in rows])
    made = run.tables.rows(
        "select arg_id, key_point_id from edited semi join listed using (arg_id)"
    )
    for row in rows:
        row["points"] = sorted(
            {own["key_point_id"] for own in made if own["arg_id"] == row["arg_id"]}
        )
    return {"found": rows[0]["found"] if rows else 0, "rows": rows}


def preview(run: Edited, group: Group, wording: str) -> Row:
    """What a key point in these words would match. Of a large group, a sample is read."""
    point, size = KeyPoint(*group, generated_id(*group, wording), wording), run.finder.size(group)
    found = run.finder.matches(point, SAMPLED)
    count = round(len(found) * max(1, size / SAMPLED))
    # Evenly from the surest to the least sure.
    shown = found[:: len(found) // _LISTED + 1]
    return {"count": count, "is_estimate": size > SAMPLED, "rows": _with_texts(run, shown)}


def audit(run: Edited, group: Group, back: int) -> Row:
    """The next answer to code, or the one so many `back`. It comes without the model's matches."""
    coded = sum(run.groups_of[arg_id] == group for arg_id in run.codes)
    sample, listed = draw(run.tables, coded + 1, group=group), key_points(run, group)
    uncoded = (at for at, row in enumerate(sample) if row["arg_id"] not in run.codes)
    answer = next(iter(sample[max(0, next(uncoded, len(sample)) - back) :]), None)
    code = run.codes.get(answer["arg_id"]) if answer else None
    counts, size = [own["count"] for own in listed["points"]], listed["answers"]
    return {
        "answer": answer,
        "ticked": sorted(run.plan.resolved(answer["arg_id"], code)) if answer and code else [],
        "coded": coded,
        "audited": audited(run, group),
        "foresight": [foresight(size, counts, own) for own in _SIZES if own < size],
    }


def _with_texts(run: Edited, rows: list[Row]) -> list[Row]:
    found = run.tables.arguments([row["arg_id"] for row in rows])
    return [
        {name: row[name] for name in ("arg_id", "sentence")}
        | {"text": found[row["arg_id"]]["text"][:_LONGEST]}
        for row in rows
    ]
