"""The form model: three yes-or-no questions about a short text, answered by one small network.

It is a cross-encoder whose second text names the question. A logit above 0 means yes.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from kpa_spark.models.folder import ModelFolder, open_model

if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder

# Is it what stands in place of an answer, such as "n/a"?
NON_ANSWER = "blank"
# Is it a topic that one can be for or against?
CLAIM = "claim"
# Does it read as a key point: whole, general, and clear without its context?
KEY_POINT = "point"

# No non-answer that the model has learnt from is longer, so it is not asked about longer texts.
LONGEST_NON_ANSWER = 10


@cache
def form_model() -> ModelFolder:
    """The shipped one. No setting names another."""
    return open_model("form", "form")


def ask(model: "CrossEncoder", question: str, texts: Sequence[str]) -> np.ndarray:
    """The logit of each text. One that comes several times is read once."""
    distinct = list(dict.fromkeys(texts))
    logits = dict(zip(distinct, model.score(distinct, [question] * len(distinct)), strict=True))
    return np.array([logits[text] for text in texts], dtype=float)
