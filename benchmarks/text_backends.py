"""Texts a second of the two text back ends, for sentences and for stems.

python benchmarks/text_backends.py DATA/austin/dataset_austin.csv --spark-nlp-jar JAR
"""

import argparse
import time

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Input, Settings, Text
from kpa_spark.inputs.arguments import argument_columns, as_arguments
from kpa_spark.inputs.reader import read_table
from kpa_spark.prepare.backends import text_backend
from kpa_spark.prepare.sentences import with_answers
from kpa_spark.spark.session import spark_session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("--spark-nlp-jar", required=True)
    parser.add_argument("--copies", type=int, default=5, help="times to repeat the input")
    arguments = parser.parse_args()
    with spark_session(Text(backend="spark-nlp", spark_nlp_jar=arguments.spark_nlp_jar)) as spark:
        table = read_table(spark, [arguments.input], argument_columns(Input()))
        copies = spark.range(arguments.copies).toDF("copy")
        rows = as_arguments(table, Input()).crossJoin(copies).repartition(2).cache()
        count = rows.count()
        print(
            f"{count:,} texts\n{'':10}{'split, texts/s':>16}{'stem, texts/s':>16}{'sentences':>12}"
        )
        for name in ("python", "spark-nlp"):
            backend = text_backend(spark, name)
            split, found = best_time(with_answers(rows, backend, Settings()), "sentences")
            stem, _ = best_time(backend.with_stems(rows, "text"), "stems")
            print(f"{name:10}{count / split:16,.0f}{count / stem:16,.0f}{found:12,}")


def best_time(table: DataFrame, column: str) -> tuple[float, int]:
    """The better of two rounds, so that warming up does not count, and the items in `column`."""
    rounds = []
    for _ in range(2):
        started = time.perf_counter()
        [[items]] = table.agg(F.sum(F.size(column))).collect()
        rounds.append((time.perf_counter() - started, items))
    return min(rounds)


if __name__ == "__main__":
    main()
