"""The settings of a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    base: str
    epochs: int
    learning_rate: float
    batch_size: int
    seed: int = 0


RECIPES = {
    "encoder": Recipe("sentence-transformers/all-MiniLM-L6-v2", 3, 5e-5, 24),
    "roberta": Recipe("FacebookAI/roberta-base", 2, 2e-4, 16),
    "stance": Recipe("cross-encoder/nli-deberta-v3-xsmall", 1, 5e-4, 32),
    "quality": Recipe("sentence-transformers/all-MiniLM-L6-v2", 1, 1e-3, 32),
}
