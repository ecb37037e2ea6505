"""The coded table of an edited run: the user's columns as they were, with new codes."""

from collections import Counter

import pandas as pd
import pyarrow as pa

from kpa_spark.config import Input
from kpa_spark.inputs.arguments import question_tags
from kpa_spark.review.tables import RunTables
from kpa_spark.runs.outputs import Outputs
from kpa_spark.runs.results import Row
from kpa_spark.schema import GROUP, POINT
from kpa_spark.summary.coded import BETWEEN, add_small


def add_coded(tables: RunTables, points: list[Row], outputs: Outputs) -> int:
    """Gives the number of its 1 or 0 columns."""
    tags = question_tags(Input.model_validate(tables.manifest["settings"]["input"]))
    ends = [f":{tag}" for tag in tags] if len(tags) > 1 else [""]
    stored, kept = tables.dataset("coded"), len(tables.manifest["coded"]["labels"]) + 2
    names = stored.schema.names[: kept + len(ends)]
    table = stored.to_table(columns=names[:kept])
    made = tables.frame("select distinct arg_id, topic, stance, key_point_id from edited")
    made = made.merge(pd.DataFrame(points, columns=[*POINT, "key_point"]))
    tables.register("made", made)
    query = (
        "select arg_id, string_agg(key_point, ? order by key_point) as text from made group by 1"
    )
    texts = tables.frame(query, BETWEEN).set_index("arg_id")["text"] if len(made) else {}
    ids = [table.column(kept - 2).to_pandas() + end for end in ends]
    added = [own.map(texts).fillna("").tolist() for own in ids]
    if not tables.has("coded.csv"):
        outputs.folder.add_arrow("coded", pa.table([*table.columns, *added], names))
        return 0
    used = tables.frame("select arg_id, topic, stance from arguments").set_index("arg_id")
    is_used = [own.isin(used.index) for own in ids]
    asked = {
        tuple(group): at
        for at, own in enumerate(ids)
        for group in used.loc[own[is_used[at]], GROUP].drop_duplicates().to_numpy()
    }
    pairs = dict.fromkeys(
        (asked[own["topic"], own["stance"]], own["key_point_id"]) for own in points
    )
    uses, makers = Counter(own for _, own in pairs), made.groupby("key_point_id")["arg_id"].agg(set)
    codes = {}
    for at, point in sorted(pairs, key=lambda pair: pair[0]):
        column = ids[at].isin(makers.get(point, ())).astype(int).astype(object)
        name = f"{point} ({tags[at]})" if uses[point] > 1 else point
        codes[name] = column.where(is_used[at], None).tolist()
    add_small(names, [*(column.to_pylist() for column in table.columns), *added], codes, outputs)
    return len(codes)
