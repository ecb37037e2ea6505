"""The tier below the encoder: a large group gets a student, and the encoder reads what it doubts.

Of the group's sentences that have a vector, most teach the student. An eighth sets its margin: the
encoder reads a sentence again if one of its scores is that close to the threshold. Another eighth
checks the two together, and a student that fails is not used.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kpa_spark.config import Settings
from kpa_spark.matching.blend import log_odds
from kpa_spark.matching.cascade import Points, pruned_pairs
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.signals import Texts
from kpa_spark.models.vectors import unit
from kpa_spark.spark.worker import Worker, unpack

if TYPE_CHECKING:
    from kpa_spark.models.student import Student

# The F1 with the encoder's own matches at which the margin aims, and that which the check demands.
_AIM, LEAST_AGREEMENT = 0.925, 0.9
_PARTS = 8


@dataclass(frozen=True)
class Teacher:
    """Fits, checks and corrects students, within tasks."""

    matcher: Matcher
    settings: Settings
    worker: Worker
    # What stands in for the topic of arguments that have none.
    subject: str

    def taught(self, encoded: pd.DataFrame, points: Points) -> dict[str, Any]:
        """A row of `STUDENTS` without its group, from the group's rows of `ENCODED`."""
        from kpa_spark.models.student import Student

        # This sets the task's threads. The ids are hashes, so their order is a random one.
        self.worker.choose_device()
        encoded, size = encoded.sort_values("sentence_id"), max(1, len(encoded) // _PARTS)
        tuning, checking, teaching = encoded[:size], encoded[size : 2 * size], encoded[2 * size :]
        roles = self.matcher.roles.weight
        directions = [*points.vectors, *map(unit, [] if roles is None else roles.astype(float))]
        lessons = list(teaching["sentence"]), unpack(teaching["vector"]), np.array(directions)
        student = Student.fitted(self.matcher.encoder.base, *lessons, self.settings.seed)
        tried = self._trial(student, tuning, points)
        margin = next(m for m in np.unique([0, *tried[0]]) if _agreement(*tried, m) >= _AIM)
        checked = self._trial(student, checking, points)
        agreement = _agreement(*checked, margin)
        return {
            "agreement": round(agreement, 3),
            "checked": len(checking),
            "doubted": round(float((checked[0] <= margin).mean()), 3),
            "margin": margin,
            "student": student.packed() if agreement >= LEAST_AGREEMENT else None,
        }

    def vectors(
        self, student: "Student | None", margin: float, topic: str, said: Texts, points: Points
    ) -> tuple[np.ndarray, int]:
        """A vector for each sentence, and how many of them are the encoder's."""
        encoder = self.worker.encoder(self.matcher.encoder, points.sided)
        if student is None:
            return encoder.embed_within(topic or self.subject, said.texts), len(said.texts)
        vectors = student.embed(said.texts)
        doubted = np.flatnonzero(self._verdicts(said, vectors, points)[0] <= margin)
        if texts := [said.texts[row] for row in doubted.tolist()]:
            vectors[doubted] = encoder.embed_within(topic or self.subject, texts)
        return vectors, len(doubted)

    def _trial(
        self, student: "Student", encoded: pd.DataFrame, points: Points
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The student's sureness and matches, and the encoder's matches."""
        said = Texts(list(encoded["sentence"]), list(map(frozenset, encoded["stems"])))
        _, true = self._verdicts(said, unpack(encoded["vector"]), points)
        return *self._verdicts(said, student.embed(said.texts), points), true

    def _verdicts(
        self, said: Texts, vectors: np.ndarray, points: Points
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far each sentence's log odds stay from the threshold, and its matches.

        That is 0 where the cross-encoder is to read it, whose blend needs the encoder's signals,
        and where it is taken for an opposing view.
        """
        matching = self.settings.matching
        pairs = pruned_pairs(said, vectors, points, self.matcher, matching)
        above = pairs["cheap"] - log_odds(matching.least_score)
        sureness = np.where(np.isin(np.arange(len(vectors)), pairs["row"]), np.inf, 0)
        np.minimum.at(sureness, pairs["row"], np.abs(above) * ~pairs["doubtful"])
        matches = np.zeros((len(vectors), len(points.ids)), dtype=bool)
        matches[pairs["row"], pairs["column"]] = above >= 0
        return sureness, matches


def _agreement(sureness: np.ndarray, found: np.ndarray, true: np.ndarray, margin: float) -> float:
    """F1, once the encoder has read the doubted sentences."""
    final = np.where((sureness <= margin)[:, None], true, found)
    return 1 - float((final != true).sum() / max(1, final.sum() + true.sum()))
