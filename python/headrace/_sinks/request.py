"""Turns a sink's options into the engine's request, by allow-list."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import polars as pl

from headrace._sinks.sink import PLACING_KEYWORDS, Sink
from headrace._translate.dtypes import holds_map, is_category, leaf_types
from headrace._translate.step import Refusal, Struct
from headrace._translate.text.lines import CSV_KEYWORDS

_COMMON_KEYWORDS = {
    *(PLACING_KEYWORDS.keys() - {"sinked_paths_callback"}),
    *("compression", "compression_level", "lazy", "maintain_order", "optimizations", "retries"),
}
_KEYWORDS = {
    "parquet": {"data_page_size", "metadata", "row_group_size", "statistics"},
    "ipc": {"compat_level", "record_batch_size"},
    "csv": {"batch_size", "check_extension", "include_bom", "include_header", *CSV_KEYWORDS},
    "ndjson": {"check_extension"},
}
# The device's compressors have no levels, and do about as well as the highest of these.
_LEVELS = {"zstd": range(1, 4), "gzip": range(1, 7)}
_CODECS = ("uncompressed", "snappy", "lz4", *_LEVELS)
_STATISTICS = {"min": True, "max": True, "null_count": True, "distinct_count": False}
_MEANINGS: dict[type, str] = {
    pl.Categorical: "categorical",
    pl.Enum: "enumeration",
    pl.Float16: "float16",
    pl.UInt128: "uint128",
}
_LARGEST = 2**62


def request_for(sink: Sink, schema: pl.Schema) -> Struct:
    """All but where the files go."""
    known = _COMMON_KEYWORDS | _KEYWORDS[sink.format]
    for name, value in sink.keywords.items():
        if name not in known and value is not None and value is not False:
            raise Refusal(f"the option {name} is not supported")
    keywords = {name: value for name, value in sink.keywords.items() if name in known}
    if not schema:
        raise Refusal("there are no columns")
    if any(map(holds_map, schema.values())):
        raise Refusal("Map columns are not supported")
    request: Struct = {"format": "text", "compression": _codec(keywords)}
    try:
        request["empty_file"] = replace(sink, keywords=keywords).empty_file(schema)
    except (Exception, pl.exceptions.PanicException) as error:
        raise Refusal(f"Polars refuses the options or the types: {error}") from None
    if sink.partitioning:
        request["file_rows"] = _size(sink.partitioning.max_rows_per_file)
        request["file_bytes"] = _size(sink.partitioning.approximate_bytes_per_file)
    leaves = [leaf for dtype in schema.values() for leaf in leaf_types(dtype)]
    if sink.format == "parquet":
        request |= _parquet_options(keywords)
    elif sink.format == "ipc":
        request |= _ipc_options(keywords, leaves)
    else:
        return request
    return request | {"format": sink.format, "leaves": list(map(_leaf, leaves))}


def _codec(keywords: Mapping[str, Any]) -> str:
    codec: str = keywords.get("compression") or "uncompressed"
    if codec not in _CODECS:
        raise Refusal(f"the compression {codec!r} is not supported")
    level = keywords.get("compression_level")
    if level is not None and level not in _LEVELS.get(codec, [level]):
        raise Refusal(f"level {level} of {codec} is not supported")
    return codec


def _size(asked: int | None) -> int:
    return min(asked or 0, _LARGEST)


def _parquet_options(keywords: Mapping[str, Any]) -> Struct:
    asked = keywords["statistics"]
    if isinstance(asked, dict):
        stated = _STATISTICS | asked
    else:
        stated = _STATISTICS if asked is True else dict.fromkeys(_STATISTICS, bool(asked))
    return {
        "group_rows": _size(keywords["row_group_size"]),
        "page_bytes": _size(keywords["data_page_size"]),
        "writer": f"Headrace version {_release()}",
        **{f"states_{name}": bool(stated[name]) for name in _STATISTICS},
    }


@cache
def _release() -> str:
    try:
        return version("headrace")
    except PackageNotFoundError:  # It runs from its source.
        return "0.0.0"


def _ipc_options(keywords: Mapping[str, Any], leaves: list[pl.DataType]) -> Struct:
    level = keywords["compat_level"]
    has_strings = any(dtype in (pl.String, pl.Binary) for dtype in leaves)
    if has_strings and level is not None and level._version < 1:
        raise Refusal("strings are written only as views")
    if any(map(is_category, leaves)):
        raise Refusal("Categorical and Enum columns are not supported in IPC files")
    return {"group_rows": _size(keywords.get("record_batch_size"))}


def _leaf(dtype: pl.DataType) -> Struct:
    categories = dtype.categories.to_list() if isinstance(dtype, pl.Enum) else []
    return {"meaning": _MEANINGS.get(type(dtype), "itself"), "categories": categories}
