"""How matchers of format 1 score, so that their folders give the scores that they always gave.

They stored a blend and little else. These numbers and rules, which treat groups with and without
sides differently, belong to their blends. No model that is trained today uses them.
"""

from typing import Any

import numpy as np

from kpa_spark.matching.blend import Blend, log_odds

# The encoder of a format 1 cross-encoder whose folder holds none of its own.
ENCODER = "debate_encoder"
RENAMED = {"rival": "runner_up"}
# What such an encoder's folder lacks.
UNSTORED: dict[str, Any] = {
    "prune_below": 0.1,
    "reach": 1.0,
    "themes": {"cosine": 0.35, "mix": 0.0, "least": 0.15},
    "granularities": {
        "coarse": {"cosine": 0.3, "same": 0.7, "support": 0.4},
        "normal": {"cosine": 0.42, "same": 0.8, "support": 0.2},
        "fine": {"cosine": 0.55, "same": 0.9, "support": 0.1},
    },
}
_SIDED_RUNNER_UP, _OPEN_RUNNER_UP = 0.3, 0.455
_CLOSEST, _OTHERS, _WITHOUT_SIDES = (-0.65, 2.4), (-0.2, 0.2), -0.2
_SURE = 0.9


def runner_up(cosines: np.ndarray, sided: bool) -> np.ndarray:
    floor = np.full((len(cosines), 1), _SIDED_RUNNER_UP if sided else _OPEN_RUNNER_UP)
    ranked = np.sort(np.hstack([cosines, floor, floor]), axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    return np.where(cosines == best, second if sided else floor, best)


def without_runner_up(blend: Blend) -> Blend:
    weights = dict(blend.weights)
    return Blend(blend.bias + weights.pop("runner_up", 0) * _OPEN_RUNNER_UP, weights)


def in_doubt(pairs: Any, sided: bool, above: Any) -> Any:
    """`above` is the encoder's log odds, less the threshold's."""
    if not sided:
        return above >= _WITHOUT_SIDES
    closest, other = ((low <= above) & (above <= high) for low, high in (_CLOSEST, _OTHERS))
    closest = closest | ((above >= 0) & (pairs["cheap"] <= log_odds(_SURE)))
    return (closest & (pairs["cosine"] >= pairs["runner_up"])) | other
