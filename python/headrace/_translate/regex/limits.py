"""What bounds the time and memory that one pattern takes."""

from __future__ import annotations

from headrace._translate.step import Refusal

MAX_PATTERN_LENGTH = 2000
MAX_NESTING = 64
MAX_STATES = 2000
MAX_GROUPS = 31
MAX_STEPS = 400_000  # A step is about one turn of a small Python loop.


class Budget:
    """Counts work rather than time, and ignores caches, so a pattern always has the same fate."""

    def __init__(self) -> None:
        self._left = MAX_STEPS
        self._paid_for: set[object] = set()

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise Refusal("a regular expression takes too much work to compile")

    def spend_once(self, purpose: object, steps: int) -> None:
        if purpose not in self._paid_for:
            self._paid_for.add(purpose)
            self.spend(steps)


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise Refusal(f"a regular expression is nested more than {MAX_NESTING} deep")
