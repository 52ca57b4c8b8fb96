"""Recovers a lazy sink's arguments from Polars' plan, which shows them as JSON."""

from __future__ import annotations

import json
from typing import Any

import polars as pl

from headrace._sinks.sink import Sink
from headrace._translate.step import WALKER_ERRORS, Visitor

_Fields = dict[str, Any]

_QUOTE_STYLES = {"NonNumeric": "non_numeric"}


def lazy_sink_at(visitor: Visitor) -> Sink | None:
    """None unless the current node is a file sink that can be rebuilt exactly."""
    try:
        view = visitor.view_current_node()
        if type(view).__name__ != "Sink":
            return None
        ((kind, fields),) = json.loads(view.payload).items()
        ((name, options),) = fields["file_format"].items()
        common = dict(fields["unified_sink_args"])
        del common["cloud_options"]
        common["sync_on_close"] = common["sync_on_close"].lower()
        target = fields["target"]["inner"] if kind == "File" else _partitioning(visitor, fields)
        keywords = common | _keywords(name, dict(options))
    except WALKER_ERRORS:  # It holds a Python object, or has a form that is not known.
        return None
    return None if target is None else Sink(name.lower(), target, keywords)


def _partitioning(visitor: Visitor, fields: _Fields) -> pl.PartitionBy | None:
    limits = {name: fields[name] for name in ("max_rows_per_file", "approximate_bytes_per_file")}
    base, strategy = fields["base_path"]["inner"], fields["partition_strategy"]
    if "Hive" not in fields["file_path_provider"]:
        return None
    if strategy == "FileSize":
        return pl.PartitionBy(base, **limits)
    keys = {}
    for key in strategy["Keyed"]["keys"]:
        (name,) = key["output_name"].values()
        expression = visitor.view_expression(key["node"])
        if type(expression).__name__ != "Column":
            return None
        keys[name] = pl.col(expression.name)
    return pl.PartitionBy(base, key=keys, include_key=strategy["Keyed"]["include_keys"], **limits)


def _keywords(name: str, options: _Fields) -> _Fields:
    """An option that is not known keeps its name, by which it is refused later."""
    compression = options.pop("compression") or "Uncompressed"
    ((codec, level),) = (
        compression.items() if isinstance(compression, dict) else [(compression, None)]
    )
    options["compression"] = codec.lower().removesuffix("raw")
    if name != "Ipc":
        options["compression_level"] = level["level"] if isinstance(level, dict) else level
    if name == "Parquet":
        stated, metadata = options["statistics"], options.pop("key_value_metadata")
        options["statistics"] = {
            key.removesuffix("_value"): stated.pop(key)
            for key in ("min_value", "max_value", "null_count", "distinct_count")
        }
        options |= stated | {"metadata": metadata and dict(metadata["Static"])}
    elif name == "Ipc":
        options["compat_level"] = pl.CompatLevel._with_version(options["compat_level"])
    elif name == "Csv":
        options |= options.pop("serialize_options")
        options["null_value"] = options.pop("null")
        options["quote_style"] = _QUOTE_STYLES.get(style := options["quote_style"], style.lower())
        options |= {key: chr(options[key]) for key in ("separator", "quote_char")}
    return options
