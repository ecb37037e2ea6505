"""The matcher as a `pyspark.ml` Transformer."""

import json
import os
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import pandas as pd
from pyspark.ml import Transformer
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasInputCol, HasOutputCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.config import load_settings
from kpa_spark.errors import InputError
from kpa_spark.inputs.groups import STANCE_HINT, stances
from kpa_spark.inputs.key_points import assign, for_topics, read_key_points
from kpa_spark.inputs.reader import Frame, column_named
from kpa_spark.matching.local import GroupMatcher, match_texts
from kpa_spark.matching.matcher import choose_matcher
from kpa_spark.models.form import NON_ANSWER
from kpa_spark.prepare.answers import read_answers
from kpa_spark.schema import KeyPoint
from kpa_spark.spark.session import lasting_session
from kpa_spark.spark.worker import Worker, model_udf

_MATCHES = "array<struct<key_point_id: string, key_point: string, score: double, sentence: string>>"


def _text_param(name: str, about: str) -> Param[str]:
    return Param(Params._dummy(), name, about, TypeConverters.toString)


class KeyPointMatcher(
    Transformer,
    HasInputCol,
    HasOutputCol,
    DefaultParamsReadable["KeyPointMatcher"],
    DefaultParamsWritable,
):
    """Adds a column with the key points that each row's text matches, the surest first.

    Args:
        keyPoints: A DataFrame or a path. They are saved with the Pipeline.
        inputCol: The column of text.
        outputCol: The new column, an array of `key_point_id, key_point, score, sentence`.
        topicCol: The column of the topic, if key points are for some topics only.
        stanceCol: The column of the stance, likewise.
        **settings: Those of `kpa_spark.match`, such as `profile="fast"`.

    Example:
        >>> KeyPointMatcher("runs/survey/summary.csv", inputCol="answer").transform(answers)
    """

    topicCol = _text_param("topicCol", "the column that holds the topic, if any")
    stanceCol = _text_param("stanceCol", "the column that holds the stance, if any")
    state = _text_param("state", "the key points and the settings, as JSON")

    def __init__(
        self,
        keyPoints: Frame | str | os.PathLike[str] | None = None,
        *,
        inputCol: str = "text",
        outputCol: str = "matches",
        topicCol: str = "",
        stanceCol: str = "",
        **settings: Any,
    ) -> None:
        super().__init__()
        self._set(inputCol=inputCol, outputCol=outputCol, topicCol=topicCol, stanceCol=stanceCol)
        if keyPoints is not None:
            loaded = load_settings(None, settings)
            if choose_matcher(loaded)[0].baseline or loaded.matching.budget:
                raise InputError("KeyPointMatcher has no baselines and no budget. Call match.")
            table = (
                [os.fspath(keyPoints)] if isinstance(keyPoints, str | os.PathLike) else keyPoints
            )
            points = read_key_points(lasting_session(), table, loaded.input)
            state = {"format_version": 1, "key_points": points, "settings": settings}
            self._set(state=json.dumps(state))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        if not self.isSet(self.state):
            raise InputError("KeyPointMatcher needs keyPoints. Pass a DataFrame or a path.")
        state = json.loads(self.getOrDefault(self.state))
        points = [KeyPoint(*row) for row in state["key_points"]]
        matcher, settings = choose_matcher(load_settings(None, state["settings"]))
        worker, sides = (
            Worker.of(dataset.sparkSession, settings),
            stances(settings.input.stance_zero),
        )
        ask = worker.asker(NON_ANSWER)

        def of_group(texts: list[str], topic: str, written: str) -> list[list[dict[str, Any]]]:
            if written and written not in sides:
                raise InputError(f"Unknown stance {written!r}; {STANCE_HINT}.")
            topic, stance = topic or settings.input.topic or "", sides.get(written, "")
            own = assign(for_topics(points, [topic], check=False), [(topic, stance)], check=False)
            answers = read_answers(texts, repeat(None), settings, ask)
            said = [[found.sentence for found in answer.sentences] for answer in answers]
            loaded = GroupMatcher.load(worker, topic, bool(stance), matcher)
            return match_texts(said, own, loaded, settings.matching)

        def match(batches: Iterator[tuple[pd.Series, pd.Series, pd.Series]]) -> Iterator[pd.Series]:
            for texts, topics, written in batches:
                found: dict[int, Any] = {}
                keys = [
                    column.str.split().str.join(" ") for column in (topics, written.str.lower())
                ]
                for group, part in texts.groupby(keys):
                    found.update(zip(part.index, of_group(list(part), *group), strict=True))
                yield pd.Series([found[row] for row in texts.index], dtype=object)

        names = [
            self.getInputCol(),
            self.getOrDefault(self.topicCol),
            self.getOrDefault(self.stanceCol),
        ]
        if missing := [name for name in names if name and name not in dataset.columns]:
            raise InputError(f"The DataFrame has no column {missing[0]!r}. Correct its parameter.")
        columns = (
            F.coalesce(column_named(name).cast("string"), F.lit("")) if name else F.lit("")
            for name in names
        )
        return dataset.withColumn(self.getOutputCol(), model_udf(match, _MATCHES)(*columns))
