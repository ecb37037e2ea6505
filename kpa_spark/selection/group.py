"""All that selection does with one group, in one process: find, settle, nest and theme."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kpa_spark.config import Settings
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.prepare.text.language import ENGLISH, languages_of
from kpa_spark.prepare.text.wording import stretches
from kpa_spark.schema import KeyPoint, ancestors
from kpa_spark.selection.choose import as_key_point, select
from kpa_spark.selection.clusters import Sample
from kpa_spark.selection.hierarchy import nested
from kpa_spark.selection.llm.questions import Proposal
from kpa_spark.selection.naming import Namer
from kpa_spark.selection.revise import revise
from kpa_spark.selection.settle import settle
from kpa_spark.selection.themes import Themer
from kpa_spark.spark.worker import pack

_MOST_NESTED = 2000
# Up to so many sentences, nearly every wording is a candidate, so all are read beforehand.
_FEW_SENTENCES = 12


@dataclass(frozen=True)
class Group:
    topic: str
    stance: str
    # The key points that it has already. In a revision, an LLM's `proposals` for each, by id.
    given: list[KeyPoint]
    proposals: Mapping[str, Proposal] | None
    # Its rows of `ENCODED` that are in the sample.
    drawn: list[Any]
    matcher: GroupMatcher

    def foreseen(self) -> list[str]:
        """The candidates of a small group."""
        few = [row.sentence for row in self.drawn] if len(self.drawn) <= _FEW_SENTENCES else []
        return [text for sentence in few for text in stretches(sentence)]

    def key_points(self, settings: Settings, namer: Namer, themer: Themer | None) -> list[KeyPoint]:
        """With a `themer`, they are also nested and have themes."""
        points, said = self.given, self.proposals or {}
        proposed = {point: said.get(point.key_point_id, Proposal()) for point in points}
        goes_on = bool(points and self.drawn and pd.notna(self.drawn[0].fresh))
        if self.drawn:
            sample, matcher = self._sample(), self.matcher
            sample = sample.with_languages() if settings.multilingual else sample
            if self.proposals is None:
                fresh = self._column("fresh") if goes_on else None
                found = select(sample, points, settings.selection, matcher, namer, fresh)
                new = [as_key_point(self.topic, self.stance, *own, sample) for own in found]
                points = settle([*points, *new], sample, matcher, settings)
            else:
                proposed = revise(points, self.proposals, sample, matcher, namer)
                points = settle(list(proposed), sample, matcher, settings)
        if not themer or not points:
            return points
        headings = [proposed.get(point, Proposal()).theme for point in points]
        if settings.multilingual and {*languages_of([p.key_point for p in points])} != {ENGLISH}:
            themer = Themer.fitted(self.matcher.fitted.themes)
        points = themer.themed(points, headings, self.matcher)
        is_news = not goes_on or any(point.source_arg_id for point in points)
        return nested(points, self.matcher) if is_news and len(points) <= _MOST_NESTED else points

    def rows(self, points: list[KeyPoint]) -> Iterable[tuple[Any, ...]]:
        """Of `KEY_POINTS`."""
        if not points:
            return []
        lineages = ancestors({point.key_point_id: point.parent_id for point in points}).values()
        _, _, prompts, _, vectors = self.matcher.points(points)
        added = zip(
            lineages, prompts, pack(vectors), self.matcher.already_read(prompts), strict=True
        )
        return [(*points[place], *more, place) for place, more in enumerate(added)]

    def _sample(self) -> Sample:
        texts = [row.sentence for row in self.drawn]
        weights, arg_ids = map(self._column, ("weight", "arg_id"))
        return Sample(texts, self.matcher.vectors(texts), weights, arg_ids)

    def _column(self, name: str) -> np.ndarray:
        return np.array([getattr(row, name) for row in self.drawn])
