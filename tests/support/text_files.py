"""Compares scans of text files with Polars, also where either may refuse the file."""

import warnings

import polars as pl

import headrace as hr
from support.differential import assert_same_frame

# The small chunks cut a file into blocks of 64 bytes.
ENGINES = {
    "whole": {},
    "small blocks": {"chunk_size": 128},
    "3 ranks": {"ranks": 3, "chunk_size": 4096},
}
_REFUSALS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def outcome_of(query, engine):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return query.collect(engine=engine)
    except (*_REFUSALS, hr.UnsupportedError) as error:
        return error


def compare(query, engine, context=""):
    """Returns "same frame", "same error", "left to Polars", or "Polars panicked"."""
    expected, actual = outcome_of(query, "in-memory"), outcome_of(query, engine)
    if isinstance(actual, hr.UnsupportedError):
        return "left to Polars"
    if isinstance(expected, pl.exceptions.PanicException):
        return "Polars panicked"
    assert type(actual) is type(expected), f"{context}\n{actual!r}\nis not\n{expected!r}"
    if not isinstance(expected, pl.DataFrame):
        return "same error"
    assert_same_frame(actual, expected, context=context)
    return "same frame"


def mutated(data, rng, pieces):
    """A few bytes are replaced, put in or taken out."""
    data = bytearray(data)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([b"", bytes([rng.randrange(256)]), *rng.sample(pieces, 5)])
        data[at : at + rng.randrange(2) + (piece == b"")] = piece
    return bytes(data)
