"""The run's own matcher, in this process: for a key point that is added, and for near misses."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kpa_spark.config import Settings
from kpa_spark.errors import InputError
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import Matcher, choose_matcher
from kpa_spark.prepare.text.splitting import Sentence, splitter
from kpa_spark.review.tables import RunTables
from kpa_spark.runs.folder import CACHE
from kpa_spark.runs.results import Row
from kpa_spark.schema import KeyPoint
from kpa_spark.spark.worker import Worker, unpack
from kpa_spark.summary.edits import Group

# One process reads no larger group whole. A preview and the near misses are from a sample.
MOST_ANSWERS, SAMPLED = 50_000, 2000


class _Read(NamedTuple):
    """The sentences of a group's first answers, which are in a random order."""

    ids: list[str]
    sentences: list[Sentence]
    texts: list[str]
    matcher: GroupMatcher


class Finder:
    """It loads its models when it is first asked, and keeps what it has found."""

    def __init__(self, tables: RunTables) -> None:
        self._tables, self._loading = tables, threading.Lock()
        self._read: dict[tuple[Group, int], _Read] = {}
        self._found: dict[tuple[KeyPoint, int], list[Row]] = {}

    def size(self, group: Group) -> int:
        query = "select count(*) as size from answers where topic = ? and stance = ?"
        return self._tables.rows(query, *group)[0]["size"]

    def matches(self, point: KeyPoint, most: int | None = None) -> list[Row]:
        """Rows of `MATCHES` for a new key point. The run's own compete, and keep what they have."""
        if (key := (point, most or MOST_ANSWERS)) not in self._found:
            if most is None and self.size(point[:2]) > MOST_ANSWERS:
                raise InputError(
                    f"A key point cannot be added here to over {MOST_ANSWERS:,} answers. Add it to "
                    "the review file, and pass that to kpa summarize as --review, with --previous."
                )
            self._found[key] = self._matches(point, self.reader(point[:2], key[1])())
        return self._found[key]

    def nearest(self, point: KeyPoint) -> list[Row]:
        """A sample's answers, each with its closest sentence to the key point, closest first."""
        ids, sentences, texts, matcher = self.reader(point[:2])()
        cosines = matcher.vectors(texts) @ matcher.points([point]).vectors[0] if texts else []
        found: dict[str, Row] = {}
        for at in np.argsort(np.negative(cosines), kind="stable"):
            found.setdefault(ids[at], {"arg_id": ids[at], "sentence": sentences[at].sentence})
        return list(found.values())

    def _matches(self, point: KeyPoint, read: _Read) -> list[Row]:
        if not read.texts:
            return []
        settings, found = self._matcher[1].matching, dict[str, Row]()
        others = [own for own in self._tables.points if own[:2] == point[:2]]
        pairs = read.matcher.pairs(read.texts, [point, *others], settings)
        scores, rows = read.matcher.scores(pairs, own := pairs["column"] == 0), pairs["row"][own]
        for at in np.argsort(-scores, kind="stable")[: (scores >= settings.least_score).sum()]:
            match = {"arg_id": read.ids[rows[at]], "score": float(scores[at])}
            found.setdefault(
                read.ids[rows[at]], point._asdict() | read.sentences[rows[at]]._asdict() | match
            )
        return list(found.values())

    @cached_property
    def _matcher(self) -> tuple[Matcher, Settings]:
        return choose_matcher(Settings.model_validate(self._tables.manifest["settings"]))

    def reader(self, group: Group, most: int = SAMPLED) -> Callable[[], _Read]:
        """This asks the tables. What it gives waits for the models, and asks no table."""
        if (key := (group, min(most, self.size(group)))) in self._read:
            return lambda: self._read[key]
        (matcher, settings), tables = self._matcher, self._tables
        query = "from answers where topic = ? and stance = ? order by md5(arg_id) limit ?"
        cut = splitter(settings.text.split, settings.multilingual)
        rows = tables.rows(query, *group, most)
        pairs = [(row["arg_id"], sentence) for row in rows for sentence in cut(row["text"], None)]
        texts = [" ".join(sentence.sentence.split()) for _, sentence in pairs]
        topic, known = group[0] or tables.manifest.get("subject", ""), self._stored(group, texts)

        def read() -> _Read:
            with self._loading:
                if key not in self._read:
                    worker = Worker(precision=settings.precision)
                    loaded = GroupMatcher.load(worker, topic, bool(group[1]), matcher)
                    if len(known):
                        loaded.remember(list(known["sentence"]), unpack(known["vector"]))
                    loaded.embed_together([(loaded, texts)])
                    ids, sentences = [own[0] for own in pairs], [own[1] for own in pairs]
                    self._read[key] = _Read(ids, sentences, texts, loaded)
            return self._read[key]

        return read

    def _stored(self, group: Group, texts: list[str]) -> pd.DataFrame:
        """The vectors that the run has kept of these texts, if they are this encoder's."""
        tables, cache = self._tables, f"{CACHE}/encoder"
        encoder = tables.manifest["models"]["encoder"]["fingerprint"]
        is_ours = "subject" in tables.manifest and encoder == self._matcher[0].encoder.fingerprint
        if not (is_ours and tables.has(cache)):
            return pd.DataFrame()
        tables.register("vectors", tables.dataset(cache))
        tables.small("said", {"sentence": "string"}, zip(texts))
        query = "from vectors semi join said using (sentence) where topic = ? and stance = ?"
        return tables.frame(query, *group)
