"""Optimises a query, and divides its plan between Headrace and Polars."""

from __future__ import annotations

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import polars as pl
from polars.exceptions import PanicException, PolarsError

from headrace._remote.redaction import redact
from headrace._sources.buffers import with_buffers_as_files
from headrace._sources.ipc import with_ipc_as_sources
from headrace._translate import Split, Translation, split
from headrace._translate.step import Visitor

Divider = Callable[[pl.LazyFrame, Visitor, pl.QueryOptFlags], Split]

_LAZY_SINK = ("Sink", "Polars runs all of this query, which ends in a lazy sink")
# How the refusals end of what Polars simplifies `sort().first()` and `sort_by().last()` to.
_ENDS_OF_SORTS = (
    "with propagate_nulls",
    "total order min_by/max_by",
    "row_encode_ordered is not supported",
)


def optimised(lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> Visitor:
    flagged = lf._ldf.with_optimizations(optimizations._pyoptflags)
    try:
        # `visit` holds the GIL, which a credential provider would wait for in vain. This call
        # releases it, and leaves each scan's listing and schema in the query.
        with suppress(PanicException):
            flagged.describe_plan()
        return flagged.visit()
    except Exception as error:
        redact(error)
        raise


def divide(lf: pl.LazyFrame, visitor: Visitor, optimizations: pl.QueryOptFlags) -> Split:
    """The subtrees to run in Headrace: the whole plan if possible, or else those that pay."""
    if _ends_in_sink(lf, visitor):
        # Polars panics on a replaced subtree below a sink.
        return Split({}, [_LAZY_SINK])
    parts = _split_keeping_sorts(lf, visitor, optimizations)
    if parts.fallbacks:
        parts.subtrees = {node: subtree for node, subtree in parts.subtrees.items() if subtree.pays}
    return parts


def divide_for_placing(
    lf: pl.LazyFrame, visitor: Visitor, optimizations: pl.QueryOptFlags, has_ranks: bool = False
) -> Split:
    """As `divide`, but with another way to read hidden scans if those are all that is in the way.

    Buffers become files of this process, and Polars streams IPC files to Headrace.
    """
    parts = divide(lf, visitor, optimizations)
    if parts.fallbacks and not has_ranks and all("BytesIO" in why for _, why in parts.fallbacks):
        whole = _reading_buffers(lf, visitor, optimizations)
        return parts if whole is None else Split({visitor.get_node(): whole})
    if not parts.fallbacks or not all(why.endswith(": ipc scan") for _, why in parts.fallbacks):
        return parts
    if (fed := with_ipc_as_sources(lf)) is None:
        return parts
    other = optimised(fed, optimizations)
    whole = divide(fed, other, optimizations).subtrees.get(other.get_node())
    # Polars counts a file's rows without reading them.
    if whole is None or not whole.pays or not all(whole.frames[n].width for n in whole.sources):
        return parts
    reason = (
        "Polars reads the IPC files, since it does not show their scans, and Headrace does the rest"
    )
    return Split({visitor.get_node(): whole}, [("Scan", reason)])


def _reading_buffers(
    lf: pl.LazyFrame, visitor: Visitor, optimizations: pl.QueryOptFlags
) -> Translation | None:
    if (copied := with_buffers_as_files(lf, visitor)) is None:
        return None
    on_files, files = copied
    try:
        other = optimised(on_files, optimizations)
    except (PolarsError, OSError):  # Polars says what is wrong, in terms of the buffers.
        return None
    whole = divide(on_files, other, optimizations).subtrees.get(other.get_node())
    return whole and replace(whole, files=files)


def divide_below_sink(lf: pl.LazyFrame, visitor: Visitor, optimizations: pl.QueryOptFlags) -> Split:
    """All that makes the rows of the sink at the root, or nothing."""
    visitor.set_node(visitor.get_inputs()[0])
    parts = _split_keeping_sorts(lf, visitor, optimizations, below_sink=True)
    return Split({}, [*parts.fallbacks, _LAZY_SINK]) if parts.fallbacks else parts


def _split_keeping_sorts(
    lf: pl.LazyFrame, visitor: Visitor, optimizations: pl.QueryOptFlags, *, below_sink: bool = False
) -> Split:
    """Polars hides what it makes of a sort's first or last row. Unsimplified, the sort shows."""
    parts = split(visitor, _with_flags(lf, optimizations))
    if not parts.fallbacks or not all(why.endswith(_ENDS_OF_SORTS) for _, why in parts.fallbacks):
        return parts
    unsimplified = copy.copy(optimizations).update(simplify_expression=False)
    other = optimised(lf, unsimplified)
    if below_sink:
        other.set_node(other.get_inputs()[0])
    whole = split(other, _with_flags(lf, unsimplified)).subtrees.get(other.get_node())
    if whole is None or whole.schema != pl.Schema(visitor.get_schema()):
        return parts
    return Split({visitor.get_node(): whole})


def _with_flags(lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> pl.LazyFrame:
    return pl.LazyFrame._from_pyldf(lf._ldf.with_optimizations(optimizations._pyoptflags))


def _ends_in_sink(lf: pl.LazyFrame, visitor: Visitor) -> bool:
    try:
        return type(visitor.view_current_node()).__name__ == "Sink"
    except Exception:  # The walker hides multiple sinks, and any with a Python object in it.
        return lf._ldf.describe_plan().startswith("SINK")
