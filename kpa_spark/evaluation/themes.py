"""How far themes agree with the coders', by B-cubed F1 (Bagga and Baldwin 1998)."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def b_cubed(found: Sequence[Any], labelled: Sequence[Any]) -> float:
    """Each has a theme for every key point. Only who shares a theme counts, and not its name.

    A key point's precision is the part of its found theme that shares its labelled one, and its
    recall the reverse. Their means over the key points make the F1.
    """
    ours, theirs = (np.array(own)[:, None] == np.array(own) for own in (found, labelled))
    precision, recall = (((ours & theirs).sum(1) / each.sum(1)).mean() for each in (ours, theirs))
    return float(2 * precision * recall / (precision + recall))
