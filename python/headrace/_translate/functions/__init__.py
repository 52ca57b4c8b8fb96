"""The translators of Polars' functions. Importing a module puts them in the registry."""

from headrace._translate.functions import (
    aggregates,
    arithmetic,
    casts,
    comparisons,
    logic,
    rounding,
    strings,
    subsets,
    temporal,
)

__all__ = [
    "aggregates",
    "arithmetic",
    "casts",
    "comparisons",
    "logic",
    "rounding",
    "strings",
    "subsets",
    "temporal",
]
