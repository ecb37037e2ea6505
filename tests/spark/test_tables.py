import pytest

from kpa_spark.spark.tables import collect_together, small_table


@pytest.mark.parametrize("copies", [0, 1, 2000])
def test_a_small_table_keeps_its_rows_as_they_are(spark, copies):
    rows = [("", None, []), ('${a} "\\n\n\0\U0001f68c', 2**40, ["null"]), (None, -1, None)] * copies
    found = small_table(spark, rows, "text string, number long, more array<string>").collect()
    assert list(map(tuple, found)) == rows


def test_tables_that_are_collected_together_stay_apart(spark):
    nulls = small_table(spark, [(None,), ("a",)], "text string")
    found = collect_together(spark.range(2), spark.range(0), nulls)
    assert [{row[0] for row in rows} for rows in found] == [{0, 1}, set(), {None, "a"}]
