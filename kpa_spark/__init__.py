"""Key point analysis on Spark."""

from typing import TYPE_CHECKING, Any

from kpa_spark.errors import InputError

if TYPE_CHECKING:
    from kpa_spark.api import match, score_warrants, summarize
    from kpa_spark.result import Result, WarrantResult

__version__ = "0.1.0"
__all__ = ["InputError", "Result", "WarrantResult", "match", "score_warrants", "summarize"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `kpa --help` and the models need not wait for Spark.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from kpa_spark import api

    return getattr(api, name)
