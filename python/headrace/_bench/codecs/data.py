"""Seeded data of four kinds, as columns of a table would hold it."""

from __future__ import annotations

import random
import string
from array import array
from collections.abc import Callable

# Larger buffers repeat this much, which no codec's window spans.
UNIT_BYTES = 16 << 20


def _keys(rng: random.Random, size: int) -> bytes:
    """Sorted int64, in runs of 1 to 7."""
    keys, key = array("q"), 0
    while 8 * len(keys) < size:
        key += rng.randint(1, 4)
        keys.extend([key] * rng.randint(1, 7))
    return keys.tobytes()


def _prices(rng: random.Random, size: int) -> bytes:
    return array("q", rng.choices(range(90_000, 10_500_001), k=size // 8 + 1)).tobytes()


def _dates(rng: random.Random, size: int) -> bytes:
    """Days since 1970, over seven years."""
    return array("i", rng.choices(range(8035, 8035 + 2557), k=size // 4 + 1)).tobytes()


def _text(rng: random.Random, size: int) -> bytes:
    """Strings of random words, each after its length."""
    letters = string.ascii_lowercase.encode()
    words = [bytes(rng.choices(letters, k=rng.randint(3, 9))) for _ in range(200)]
    text = bytearray()
    while len(text) < size:
        line = b" ".join(rng.choices(words, k=rng.randint(3, 8)))
        text += len(line).to_bytes(4, "little") + line
    return bytes(text)


KINDS: dict[str, Callable[[random.Random, int], bytes]] = {
    "keys": _keys,
    "prices": _prices,
    "dates": _dates,
    "text": _text,
}


def make(kind: str, size: int) -> bytes:
    """The bytes that a buffer of this size repeats."""
    size = min(size, UNIT_BYTES)
    return KINDS[kind](random.Random(0), size)[:size]
