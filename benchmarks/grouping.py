"""Grouping on ArgKP-2021 dev: our generated key points beside BERTopic's topics.

python benchmarks/grouping.py DATA/argkp2021
"""

import argparse

import pandas as pd

import kpa_spark
from kpa_spark.evaluation.grouping import grouping_scores
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.spark.session import spark_session
from kpa_spark.spark.tables import to_pandas

_MOST_POINTS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of ArgKP-2021")
    with spark_session() as spark:
        pairs = read_labelled_pairs(spark, parser.parse_args().data, "dev")
        arguments = pairs[["arg_id", "text", "topic", "stance"]].drop_duplicates()
        table = spark.createDataFrame(arguments)
        matches = {
            f"kpa-spark, {profile}": to_pandas(kpa_spark.summarize(table, profile=profile).matches)
            for profile in ("balanced", "fast")
        }
    matches |= bertopic_matches(arguments)
    figures = {
        name: grouping_scores(pairs, found)[["f1", "coverage", "repeats"]].mean()
        for name, found in matches.items()
    }
    print(pd.DataFrame(figures).T.round(3))


def bertopic_matches(arguments: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One model a group, seeded. Its default least topic size of 10 is coarse here, so also 5."""
    from bertopic import BERTopic
    from sentence_transformers import SentenceTransformer
    from umap import UMAP

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    found: dict[int, list[pd.DataFrame]] = {10: [], 5: []}
    for number, (_, rows) in enumerate(arguments.groupby(["topic", "stance"])):
        texts = list(rows["text"])
        vectors = encoder.encode(texts)
        for size, tables in found.items():
            # BERTopic's own UMAP settings, with a seed.
            umap = UMAP(15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
            model = BERTopic(umap_model=umap, min_topic_size=size, nr_topics=_MOST_POINTS + 1)
            topics = pd.Series(model.fit_transform(texts, vectors)[0], index=rows.index)
            labelled = rows.assign(key_point_id=f"{number}-" + topics.astype(str), score=1.0)
            tables.append(labelled[topics >= 0])
    return {f"BERTopic, least size {size}": pd.concat(tables) for size, tables in found.items()}


if __name__ == "__main__":
    main()
