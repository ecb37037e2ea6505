from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from kpa_spark.config import Matching, Selection
from kpa_spark.matching.blend import Blend
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.matching.prune import prune
from kpa_spark.models.roles import Roles
from kpa_spark.prepare.duplicates import _components
from kpa_spark.runs.folder import RunFolder
from kpa_spark.schema import GROUP
from kpa_spark.selection.select import sample
from kpa_spark.spark.tables import small_table
from kpa_spark.spark.worker import pack
from kpa_spark.summary import rank
from kpa_spark.summary.compare import compare
from kpa_spark.summary.quotes import with_quotes


def table(spark, **columns):
    return spark.createDataFrame(pd.DataFrame(columns).assign(topic="t", stance=""))


def points(ids, **columns):
    columns = {"key_point_id": list(ids), "key_point": list(ids), **columns}
    return pd.DataFrame(columns).assign(topic="t", stance="")


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"top_k": 1}, "a"),
        ({"top_k": 2}, "ab"),
        ({"top_k": 3}, "ab"),
        ({"pruning": "overlap", "top_k": 3}, "c"),
        ({"pruning": "none"}, "abc"),
    ],
)
@pytest.mark.parametrize("broadcast", [3, 2])
def test_pruning(spark, settings, kept, broadcast, monkeypatch):
    monkeypatch.setattr("kpa_spark.matching.prune.MOST_BROADCAST", broadcast)
    vectors = pack(np.array([[1, 0], [0.6, 0.8], [0, 1]]))
    encoded = table(spark, sentence_id=["s"], sentence=["s"], stems=[["x"]], vector=vectors[:1])
    stems = [["y"], [], ["x"]]
    key_points = table(
        spark,
        key_point_id=[*"abc"],
        key_point=[*"abc"],
        prompt=[*"abc"],
        stems=stems,
        vector=vectors,
    )
    blend = Blend(-4, {"cosine": 8, "overlap": 1})
    matcher = replace(open_matcher("encoder"), pruning=blend, hopeless=0.1, roles=Roles())
    pairs = prune(encoded, key_points, matcher, Matching(**settings))
    assert "".join(sorted(row.key_point_id for row in pairs.collect())) == kept


def test_a_chain_of_near_copies_is_one_family(spark, tmp_path):
    chain = "fbdaec"
    links = spark.createDataFrame([*pairwise(chain), ("z", "y")], ["key", "leader"])
    with RunFolder(spark, str(tmp_path)) as folder:
        families = dict(_components(links, folder.store).collect())
    assert families == dict.fromkeys(chain, "a") | {"y": "y", "z": "y"}


def test_the_sample_is_bounded_seeded_and_takes_one_copy_of_a_text(spark):
    ids = [f"{n:02}" for n in range(60)]
    sentences = table(
        spark, arg_id=ids, sentence_id=ids, text_id=["letter"] * 30 + ids[30:], typicality=range(60)
    )
    encoded = table(spark, sentence_id=ids)

    def drawn(size, seed):
        return {row.sentence_id for row in sample(sentences, encoded, size, seed).collect()}

    assert drawn(100, 0) == set(ids[29:])
    first = drawn(10, 0)
    assert len(first) == 10
    assert first == drawn(10, 0) != drawn(10, 1)


def test_a_subtree_counts_each_argument_once(spark):
    matches = table(spark, arg_id=list("11234"), key_point_id=list("abbcc"), text_id=list("11233"))
    given = points("abcd", parent_id=[None, "a", "b", "gone"], source_arg_id=None)
    groups = pd.DataFrame(
        [("t", "", 8, 7, 0, 0)],
        columns=[*GROUP, "arguments", "distinct_texts", "stances_inferred", "non_answers"],
    )
    summary = rank.rank(rank.supported(given, matches, Selection())[0], matches, groups, "count")
    columns = ["key_point_id", "count", "distinct_count", "subtree_count", "parent_id"]
    assert summary[columns].to_numpy().tolist() == [
        ["b", 2, 2, 4, "a"],
        ["c", 2, 1, 2, "b"],
        ["a", 1, 1, 4, None],
        ["d", 0, 0, 0, None],
    ]


def test_a_least_count_drops_generated_points_only(spark):
    matches = table(spark, key_point_id=list("aaabb"), text_id=list("12345"))
    found = points("abc", source_arg_id=["1", "4", None])
    assert list(rank.supported(found, matches, Selection(min_count=3))[0]["key_point_id"]) == [
        "a",
        "c",
    ]


def test_quotes_differ_from_each_other_and_from_the_key_point(spark):
    texts = [
        "Rent is high",
        "Flats cost a fortune",
        "Flats cost a fortune here",
        "A copy",
        "We overpay",
    ]
    matches = table(
        spark,
        arg_id=list("12345"),
        text_id=list("12325"),
        sentence=texts,
        score=[0.99, 0.95, 0.94, 0.93, 0.8],
        key_point_id="k",
    )
    [quotes] = with_quotes(points("k", key_point=["Rent is high"]), matches, 2)["quotes"]
    assert [quote["arg_id"] for quote in quotes] == ["2", "5"]


def test_only_a_real_difference_between_subsets_is_flagged(spark):
    """Of 40 points that both subsets make alike, chance makes some look different."""
    rng = np.random.default_rng(0)
    ids, subsets = np.arange(600).astype(str), np.repeat(["east", "west"], 300)
    rates = {f"same{n}": 0.2 for n in range(40)} | {"real": np.where(subsets == "east", 0.4, 0.15)}
    rows = [
        (point, at)
        for point, rate in rates.items()
        for at in np.flatnonzero(rng.random(600) < rate)
    ]
    at = [row[1] for row in rows]
    matches = table(
        spark, key_point_id=[row[0] for row in rows], text_id=ids[at], subset=subsets[at]
    )

    found = compare(
        points(rates, rank=1), table(spark, text_id=ids, subset=subsets, non_answer=False), matches
    )

    assert (found["p_value"][found["key_point_id"] != "real"] < 0.05).any()
    flagged = found[found["difference"] != ""][["key_point_id", "subset", "difference"]]
    assert flagged.to_numpy().tolist() == [["real", "east", "higher"], ["real", "west", "lower"]]


@pytest.mark.parametrize("copies", [0, 1, 2000])
def test_a_small_table_keeps_its_rows_as_they_are(spark, copies):
    rows = [("", None, []), ('${a} "\\n\n\0\U0001f68c', 2**40, ["null"]), (None, -1, None)] * copies
    found = small_table(spark, rows, "text string, number long, more array<string>").collect()
    assert list(map(tuple, found)) == rows
