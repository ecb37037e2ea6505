"""Settings: defaults in code, a TOML file over them, and flags over that."""

from kpa_spark.config.loading import field_of, load_settings, read_toml
from kpa_spark.config.sections import (
    EVEN,
    POLICIES,
    SECTIONS,
    Input,
    Llm,
    Matching,
    Output,
    Overlap,
    Selection,
    Settings,
    Text,
    WarrantInput,
    Warrants,
    listed,
)

__all__ = [
    "EVEN",
    "POLICIES",
    "SECTIONS",
    "Input",
    "Llm",
    "Matching",
    "Output",
    "Overlap",
    "Selection",
    "Settings",
    "Text",
    "WarrantInput",
    "Warrants",
    "field_of",
    "listed",
    "load_settings",
    "read_toml",
]
