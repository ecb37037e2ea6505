"""Key point analysis on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kpa_spark.errors import InputError

if TYPE_CHECKING:
    from kpa_spark.api import compare, load, match, score_warrants, summarize
    from kpa_spark.result import Result, WarrantResult
    from kpa_spark.transformer import KeyPointMatcher

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "KeyPointMatcher",
    "Result",
    "WarrantResult",
    "compare",
    "load",
    "match",
    "score_warrants",
    "summarize",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `kpa --help` and the models need not wait for Spark.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "transformer" if name == "KeyPointMatcher" else "api"
    return getattr(import_module(f"kpa_spark.{module}"), name)
