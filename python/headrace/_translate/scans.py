"""Translates scans of Parquet files and of frames in memory."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import Any

import polars as pl

from headrace._translate.categories import from_text
from headrace._translate.dtypes import BOOLEAN, STRING, engine_type, has_stand_in, is_nested
from headrace._translate.expressions import Query, Scope
from headrace._translate.program import program_operation
from headrace._translate.pruning import pruning_condition
from headrace._translate.registry import POLARS_2
from headrace._translate.row_numbers import row_number
from headrace._translate.step import WALKER_ERRORS, Refusal, Step, Struct, View, row_slice
from headrace._translate.text_scans import TEXT_FORMATS, text_scan
from headrace._translate.value import Value, require

# Options that we honour, or that cannot change a result. The three policies only say what to do
# about a file that differs from the schema, and the engine hands such a scan back as it meets one.
_ACCEPTED_OPTIONS = {
    "n_rows",
    "with_columns",
    "row_index",
    "cache",
    "rechunk",
    "hive_options",  # It matters only if the scan has `hive_parts`.
    "cast_columns_policy",
    "extra_columns_policy",
    "missing_columns_policy",
}
_ACCEPTED_PARQUET_OPTIONS = {"parallel", "low_memory", "use_statistics"}
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|file:")


def frame_scan(query: Query, view: View) -> Step:
    if view.selection is not None:
        raise Refusal("a filter inside a frame scan is not supported")
    frame = pl.DataFrame._from_pydf(view.df)
    if frame.shape == (0, 0) and not POLARS_2:
        raise Refusal("a frame without rows or columns takes its height from what is added to it")
    schema = query.visitor.get_schema()
    types = [engine_type(dtype) for dtype in schema.values()]
    # `select` would read some names as patterns.
    projected = pl.DataFrame._from_pydf(view.df.select(list(schema)))
    scan = {"frame_scan": {"types": types, "rows": frame.height}}
    return Step([scan], projected, computes=False, single_row=frame.height == 1, input_count=0)


def file_scan(query: Query, view: View) -> Step:
    file_format, *settings = view.scan_type
    if file_format in TEXT_FORMATS:
        _check_options(view, {})
        return text_scan(query, view)
    if file_format != "parquet":
        raise Refusal(f"{file_format} files are not supported")
    parquet_options = json.loads(settings[0])
    _check_options(view, parquet_options)
    paths = [str(path) for path in view.paths]
    if any(_URL.match(path) for path in paths):
        raise Refusal("only local files are supported")

    schema = query.visitor.get_schema()
    if any(map(is_nested, schema.values())):
        raise Refusal("Parquet's nested columns are not supported")
    if any(map(has_stand_in, schema.values())):
        raise Refusal("Parquet's Float16 and UInt128 columns are not supported")
    if not paths:
        scan = {"frame_scan": {"types": [engine_type(t) for t in schema.values()], "rows": 0}}
        return Step([scan], pl.DataFrame(schema=schema), computes=False, input_count=0)
    index_name, index_offset = view.file_options.row_index or (None, 0)
    stored = {
        name: STRING if isinstance(dtype, pl.Enum) else dtype
        for name, dtype in schema.items()
        if name != index_name
    }
    fields = [{"name": name, "type": engine_type(dtype)} for name, dtype in stored.items()]
    request: Struct = {"paths": paths, "schema": fields}
    if view.file_options.n_rows is not None:
        request["slice"] = row_slice(*view.file_options.n_rows)
    step = Step([{"parquet_scan": request}], computes=False, input_count=0)
    scope = Scope(query, stored, single_row=False)
    scope.columns = {name: _as_read(value, schema[name]) for name, value in scope.columns.items()}
    if index_name is not None and index_name in schema:
        skipped = request.get("slice", {}).get("offset", 0)
        if skipped < 0:
            raise Refusal("a row index under a slice from the end is not supported")
        scope.columns[index_name] = row_number(len(stored), index_offset + skipped)
        step.then({"row_index": {}})
    condition = None if view.predicate is None else scope.value(view.predicate.node)
    if condition is not None and condition.dtype != BOOLEAN:
        raise Refusal(f"a predicate has the type {condition.dtype}")
    if condition is not None and condition.op == "literal" and condition.stored == (1,):
        condition = None
    # Under a row index, every row must count.
    if condition is not None and parquet_options["use_statistics"] and index_name not in schema:
        request["condition"] = pruning_condition(condition)
        request["condition_hides_no_error"] = not condition.fallible
    if condition is not None or stored != schema:
        step.then(program_operation([scope.columns[name] for name in schema], condition))
    step.computes = condition is not None
    return step


def _as_read(value: Value, dtype: pl.DataType) -> Value:
    """A file holds an Enum's strings."""
    if value.dtype == dtype:
        return value
    return require(value, from_text(value, dtype), "unsupported", "a string is not in its Enum")


@cache
def _other_options(kind: type) -> list[str]:
    return [name for name in dir(kind) if name[0] != "_" and name not in _ACCEPTED_OPTIONS]


def _check_options(view: View, parquet_options: dict[str, Any]) -> None:
    """Any option that is set and not known to be harmless is refused, including future ones."""
    if view.hive_parts is not None:
        raise Refusal("Hive partitions are not supported")
    for name, value in parquet_options.items():
        if name not in _ACCEPTED_PARQUET_OPTIONS and value is not None:
            raise Refusal(f"the scan option {name} is not supported")
    options = view.file_options
    kind: type = type(options)
    for name in _other_options(kind):
        if name == "include_file_paths" and view.scan_type[0] in TEXT_FORMATS:
            continue
        try:
            is_set = getattr(options, name) is not None
        except WALKER_ERRORS:
            is_set = True
        if is_set:
            raise Refusal(f"the scan option {name} is not supported")
