"""Give each distinct sentence its stems and its vector."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.models.folder import ModelFolder
from kpa_spark.prepare.backends import TextBackend
from kpa_spark.prepare.corpus import Corpus
from kpa_spark.prepare.sentences import single_spaced
from kpa_spark.prepare.text.tokens import words
from kpa_spark.prepare.text.wording import proper_names
from kpa_spark.prepare.unread import Unread, least_sentences, set_aside
from kpa_spark.runs.chunks import apply_model
from kpa_spark.runs.store import Store
from kpa_spark.schema import ENCODED, GROUP, SAMPLE
from kpa_spark.spark.worker import Worker, model_udf, pack

_TEXTS_READ = 2000
_LEAST_MENTIONS, _LEAST_SHARE = 10, 0.1


class Encoded(NamedTuple):
    table: DataFrame
    # What stands in for the topic of arguments that have none.
    subject: str
    # The sentences that the encoder has read.
    read: int
    # The sentences that are left to students.
    unread: Unread | None

    @property
    def sentences(self) -> DataFrame:
        """`ENCODED`, with the unread sentences too."""
        rest = self.unread and self.unread.table
        return self.table.unionByName(rest, allowMissingColumns=True) if rest else self.table


def _implied_subject(arguments: DataFrame) -> str:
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
    corpus: Corpus,
    sample: DataFrame | None,
    known: DataFrame | None,
    backend: TextBackend,
    model: ModelFolder,
    settings: Settings,
    worker: Worker,
    store: Store,
) -> Encoded:
    """`ENCODED`. The `sample` is joined before there are vectors, of which some may be `known`."""

    def embed(batches: Iterator[tuple[pd.Series, pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for topics, sides, texts in batches:
            vectors = pd.Series(index=texts.index, dtype=object)
            for has_side, part in texts.groupby(sides):
                encoder = worker.encoder(model, bool(has_side))
                found = encoder.embed_within(list(topics[part.index]), list(part))
                vectors.update(pd.Series(pack(found), index=part.index, dtype=object))
            yield vectors

    subject = _implied_subject(corpus.arguments) if corpus.without_topic else ""
    within = F.when(F.col("topic") != "", F.col("topic")).otherwise(subject).alias("within")
    vector = model_udf(embed, "binary")(within, F.col("stance") != "", "sentence").alias("vector")
    # Of a sentence's spellings the greatest has the most lower case, which reads best.
    spelling = F.max(single_spaced("sentence")).alias("sentence")
    rows = corpus.sentences.groupBy("sentence_id", *GROUP).agg(spelling)
    if sample is None:
        rows = rows.withColumns({n: F.lit(None).cast(SAMPLE[n]) for n in list(SAMPLE)[1:]})
    else:
        rows = rows.join(sample, "sentence_id", "left")
    count, size, unread = corpus.sentence_count, worker.chunk_rows(model.kind), None
    if count >= (least := least_sentences(settings.matching, worker)):
        rows, unread = set_aside(rows, least, settings.seed, store)
        count -= sum(unread.sizes.values()) if unread else 0
    vector_id = F.md5(F.to_json(F.struct("sentence_id", "sentence", within)))
    rows = backend.with_stems(rows.withColumn("vector_id", vector_id), "sentence")
    table, read = apply_model("sentences", rows, count, "vector_id", vector, store, size, known)
    return Encoded(table.select(*ENCODED), subject, read, unread)
