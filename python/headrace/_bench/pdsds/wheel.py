"""Loads the queries from the cudf-polars wheel, without cudf and the rest of that package."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

import polars as pl

from headrace._bench.database import Database

_ROOT = "cudf_polars"
_PACKAGE = f"{_ROOT}.streaming.benchmarks"
NAMES = tuple(str(number) for number in range(1, 100))


@dataclass(frozen=True)
class QueryResult:
    """What a query's `polars_impl` returns."""

    frame: pl.LazyFrame
    sort_by: list[tuple[str, bool]] | None
    limit: int | None = None
    nulls_last: bool = True
    sort_keys: object = None


@dataclass(frozen=True)
class RunConfig:
    """What a query is given."""

    dataset_path: Database
    scale_factor: int
    suffix: str = ""
    qualification: bool = False


@dataclass(frozen=True)
class Wheel:
    queries: dict[str, ModuleType]
    scale_factors: list[int]  # Those for which it has the queries' parameters.

    def config(self, db: Database) -> RunConfig:
        smaller = [factor for factor in self.scale_factors if factor <= db.scale_factor]
        return RunConfig(db, max(smaller, default=min(self.scale_factors)))


@cache
def load(place: Path | None) -> Wheel:
    """`place` is the wheel's file or a folder that it is installed in; by default, Python's."""
    folder = (place or _installed()) / _PACKAGE.replace(".", "/")
    real = _remove_modules()
    try:
        for name in (_ROOT, f"{_ROOT}.streaming", _PACKAGE):
            sys.modules[name] = ModuleType(name)
            sys.modules[name].__path__ = [str(folder)] if name == _PACKAGE else []
        sys.modules[f"{_PACKAGE}.utils"] = _utils()
        queries = {n: importlib.import_module(f"{_PACKAGE}.pdsds_queries.q{n}") for n in NAMES}
        factors = sys.modules[f"{_PACKAGE}.pdsds_parameters"].PARAMETERS["scale_factors"]
    except (ImportError, LookupError, AttributeError) as error:
        raise RuntimeError(f"cannot load the PDS-DS queries from {folder}: {error}") from error
    finally:
        _remove_modules()
        sys.modules.update(real)
    return Wheel(queries, [int(factor) for factor in factors if factor.isdecimal()])


def _installed() -> Path:
    spec = importlib.util.find_spec(_ROOT)
    if spec is None or spec.origin is None:
        raise RuntimeError(
            "PDS-DS needs the queries of cudf-polars:"
            " run `pip download --no-deps cudf-polars-cu12`, and name that file with --wheel"
        )
    return Path(spec.origin).parents[1]


def _remove_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in [*sys.modules] if name.split(".")[0] == _ROOT}


def _utils() -> ModuleType:
    module = ModuleType(f"{_PACKAGE}.utils")
    vars(module).update(
        COUNT_DTYPE=pl.get_index_type(),
        QueryResult=QueryResult,
        get_data=lambda db, table, suffix="": db.scan(table),
    )
    return module
