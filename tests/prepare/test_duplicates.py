from itertools import pairwise

from kpa_spark.prepare.duplicates import _components


def test_a_chain_of_near_copies_is_one_family(spark, store):
    chain = "fbdaec"
    links = spark.createDataFrame([*pairwise(chain), ("z", "y")], ["key", "leader"])
    families = dict(_components(links, store).collect())
    assert families == dict.fromkeys(chain, "a") | {"y": "y", "z": "y"}
