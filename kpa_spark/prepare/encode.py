"""Give each distinct sentence its stems and its vector."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd
from pyspark import Accumulator
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.models.folder import ModelFolder
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.prepare.sentences import single_spaced
from kpa_spark.prepare.text.tokens import words
from kpa_spark.prepare.text.wording import proper_names
from kpa_spark.runs.store import Store
from kpa_spark.spark.partitions import apply_model
from kpa_spark.spark.worker import Worker, pack

_TEXTS_READ = 2000
_LEAST_MENTIONS, _LEAST_SHARE = 10, 0.1


def implied_subject(arguments: DataFrame) -> str:
    """The names that many arguments without a topic mention, such as their town's.

    Like a topic, such a name makes any two sentences that hold it look alike.
    """
    texts = arguments.where(F.col("topic") == "").groupBy("text_id")
    opening = F.min(F.slice("sentences.sentence", 1, 10)).alias("opening")
    drawn = [row.opening for row in texts.agg(opening).orderBy("text_id").take(_TEXTS_READ)]
    names = proper_names(sentence for text in drawn for sentence in text)
    mentions = Counter(word for text in drawn for word in set(words(" ".join(text))))
    least = max(_LEAST_MENTIONS, _LEAST_SHARE * len(drawn))
    return " ".join(
        sorted(names[word] for word in names if word != "i" and mentions[word] >= least)
    )


def encode(
    sentences: DataFrame,
    subject: str,
    backend: TextBackend,
    model: ModelFolder,
    worker: Worker,
    store: Store,
    known: DataFrame | None = None,
) -> tuple[DataFrame, int]:
    """The distinct sentences, and the number that the encoder has read. Some may be `known`."""
    within = F.when(F.col("topic") != "", F.col("topic")).otherwise(subject).alias("within")
    sided = (F.col("stance") != "").alias("sided")

    def vector(calls: Accumulator) -> Column:
        def embed(batches: Iterator[tuple[pd.Series, pd.Series, pd.Series]]) -> Iterator[pd.Series]:
            for topics, sides, texts in batches:
                calls.add(len(texts))
                vectors = pd.Series(index=texts.index, dtype=object)
                for has_side, part in texts.groupby(sides):
                    encoder = worker.encoder(model, bool(has_side))
                    found = encoder.embed_within(list(topics[part.index]), list(part))
                    vectors.update(pd.Series(pack(found), index=part.index, dtype=object))
                yield vectors

        udf = F.pandas_udf(embed, "binary").asNondeterministic()  # type: ignore[call-overload]
        return udf(within, sided, "sentence").alias("vector")

    # Of a sentence's spellings the greatest has the most lower case, which reads best.
    distinct = sentences.groupBy("sentence_id", "topic", "stance").agg(
        F.max(single_spaced("sentence")).alias("sentence")
    )
    vector_id = F.md5(F.to_json(F.struct("sentence_id", "sentence", within))).alias("vector_id")
    rows = backend.with_stems(distinct.select("*", vector_id), "sentence")
    return apply_model(
        "sentences", rows, "vector_id", vector, store, worker.chunk_rows("encoder"), known
    )
