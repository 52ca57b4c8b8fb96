"""Bytes that say all there is to say about a query on files, without any file being opened.

They are Polars' own serialised form of the query. A query that holds a frame or a Python object has
none, because those can be large, and can change behind their bytes.
"""

from __future__ import annotations

import io
import json
import mmap
import re
from functools import cache
from typing import Any, cast

import polars as pl

from headrace._translate.step import WALKER_ERRORS

MOST_BYTES = 1 << 20

# Polars writes the number of frames, then the frames, through a buffer. A first frame that fills it
# twice lets us see that number, and stop before any frame of the user's is copied.
_BUFFER_BYTES = 8 << 10
_ONLY_THE_PADDING = b"\xaadataframes\x92"  # MessagePack: a list of an unused slot and one frame.
# The start of a pickle, as bytes or as a list of numbers.
_PICKLE = re.compile(rb"\x80[\x04\x05]\xcc?\x95")


def fingerprint(query: pl.LazyFrame) -> bytes | None:
    return _fingerprint(query) if _polars_is_as_expected() else None


def unresolved_copy(query: pl.LazyFrame) -> pl.LazyFrame:
    """For a query with a fingerprint. The copy remembers nothing about the files."""
    return pl.LazyFrame.deserialize(io.BytesIO(query.serialize()))


def written_paths(query: pl.LazyFrame) -> list[str]:
    """For a query with a fingerprint: its files, folders and patterns, as they were given."""
    paths: list[str] = []

    def notice(members: dict[str, Any]) -> dict[str, Any]:
        if "sources" in members and "scan_type" in members:
            paths.extend(path["inner"] for path in members["sources"]["Paths"])
        return members

    text = io.BytesIO()
    query._ldf.serialize_json(text)
    json.loads(text.getvalue(), object_hook=notice)
    return paths


def _fingerprint(query: pl.LazyFrame) -> bytes | None:
    start, _ = _serialised(pl.concat([_padding(), query]), _BUFFER_BYTES)
    if _ONLY_THE_PADDING not in start[:256]:
        return None
    # Polars ignores a failure of its last write, so there is always room for that.
    content, is_whole = _serialised(query, MOST_BYTES + _BUFFER_BYTES)
    is_usable = is_whole and len(content) <= MOST_BYTES and not _PICKLE.search(content)
    return content if is_usable else None


def _serialised(query: pl.LazyFrame, most_bytes: int) -> tuple[bytes, bool]:
    """What fits, and whether Polars saw no failure."""
    # A writer in Python would do too, but Polars would swallow a Ctrl-C that arrived in it.
    with mmap.mmap(-1, most_bytes) as room:
        try:
            query._ldf.serialize_binary(cast("io.IOBase", room))
        except WALKER_ERRORS:
            return room[: room.tell()], False
        return room[: room.tell()], True


@cache
def _padding() -> pl.LazyFrame:
    return pl.LazyFrame({"padding": [bytes(2 * _BUFFER_BYTES)]})


@cache
def _polars_is_as_expected() -> bool:
    """A Polars that serialises in another way gets no fingerprints."""
    plain = pl.scan_parquet("unopened.parquet")
    others = (plain.join(pl.LazyFrame({"a": [1]}), on="a"), plain.select(pl.all().name.map(str)))
    return _fingerprint(plain) is not None and all(_fingerprint(o) is None for o in others)
