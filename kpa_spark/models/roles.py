"""A sentence's role: it makes a point, makes none, or states a view that its writer opposes.

The roles are a linear head on the encoder's vectors, trained with it, so they cost no second pass.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors import safe_open

from kpa_spark.models.folder import ROLES_HEAD, WEIGHTS_FILE, ModelFolder

POINT, NO_POINT, OPPOSING = ROLES = ("point", "no point", "opposing view")
# The vectors have length 1, so a head that learns at the encoder's pace needs its logits scaled.
ROLE_SCALE = 60.0


@dataclass(frozen=True, eq=False)
class Roles:
    """Without a `weight`, as for an encoder that saw no roles, every sentence makes a point."""

    weight: np.ndarray | None = None

    @classmethod
    def load(cls, encoder: ModelFolder) -> Self:
        with safe_open(encoder.path / WEIGHTS_FILE, "numpy") as file:
            names = file.keys()
            return cls(file.get_tensor(ROLES_HEAD) if ROLES_HEAD in names else None)

    def of(self, vectors: np.ndarray) -> np.ndarray:
        """The likeliest role of each sentence, from its vector within its topic."""
        return np.array(ROLES)[self._chances(vectors).argmax(axis=1)]

    def point(self, vectors: np.ndarray) -> np.ndarray:
        """The chance that each sentence makes a point, as a column: a signal for all its pairs."""
        return self._chances(vectors)[:, :1]

    def _chances(self, vectors: np.ndarray) -> np.ndarray:
        if self.weight is None:
            return np.tile([role == POINT for role in ROLES], (len(vectors), 1)).astype(float)
        odds = np.exp(ROLE_SCALE * (vectors @ self.weight.T.astype(np.float32)).astype(float))
        return odds / odds.sum(axis=1, keepdims=True)
