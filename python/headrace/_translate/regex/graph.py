"""A pattern as a nondeterministic automaton: Thompson's construction, built from the end."""

from __future__ import annotations

from collections.abc import Iterable

from headrace._translate.regex.characters import Characters
from headrace._translate.regex.limits import Budget, check_nesting
from headrace._translate.regex.syntax import Assertion, Group, Node, OneOf, Repetition

FINAL = 0
_VERTEX_STEPS = 8


class Graph:
    """A vertex reads a character, checks an assertion or does neither, and then moves on.

    Its successors come in order of preference.
    """

    def __init__(self, pattern: Group, budget: Budget, captures: bool = False) -> None:
        self.sets: dict[Characters, int] = {}  # Each distinct set, and its number.
        self.reads: dict[int, int] = {}  # The number of the set that a vertex reads.
        self.assertions: dict[int, Assertion] = {}
        self.successors: list[list[int]] = [[]]
        self.opens: dict[int, int] = {}  # The group that a vertex opens, if there are `captures`.
        self.closes: dict[int, int] = {}
        self._captures = captures
        self._families: dict[int, int] = {}
        self._budget = budget
        self.start = self._add(pattern, FINAL, 0)

    def reachable(self, vertices: Iterable[int], before: int, after: int) -> set[int]:
        """Where `vertices` lead without reading, between characters of these `Side`s."""
        seen = set(vertices)
        pending = list(seen)
        while pending:
            vertex = pending.pop()
            if vertex in self.reads:
                continue
            if vertex in self.assertions and not self.assertions[vertex].holds(before, after):
                continue
            for successor in self.successors[vertex]:
                if successor not in seen:
                    seen.add(successor)
                    pending.append(successor)
        self._budget.spend(2 * len(seen))
        return seen

    def essential(self, vertices: Iterable[int]) -> frozenset[int]:
        """Drops vertices that can only match where another does.

        A family is the same place in each optional copy of a repetition. Its last vertex has the
        most copies left. Without this, `a.{0,20}b` would take a million states.
        """
        return frozenset({self._families.get(v, v): v for v in sorted(vertices)}.values())

    def _add(self, node: Node, then: int, depth: int) -> int:
        """Gives the vertex that matches `node` and goes on to `then`."""
        check_nesting(depth)
        if isinstance(node, Repetition):
            return self._add_repetition(node, then, depth + 1)
        if isinstance(node, Group):
            return self._add_group(node, then, depth + 1)
        vertex = self._vertex([then])
        if isinstance(node, OneOf):
            self._budget.spend(len(node.characters) // 32)
            self.reads[vertex] = self.sets.setdefault(node.characters, len(self.sets))
        else:
            self.assertions[vertex] = node
        return vertex

    def _add_group(self, group: Group, then: int, depth: int) -> int:
        self._budget.spend(len(group.alternatives))
        capture = group.capture if self._captures else None
        if capture is not None:
            then = self._vertex([then])
            self.closes[then] = capture
        starts = []
        for sequence in group.alternatives:
            start = then
            for node in reversed(sequence):
                start = self._add(node, start, depth)
            starts.append(start)
        start = self._vertex(starts)
        if capture is not None:
            self.opens[start] = capture
        return start

    def _add_repetition(self, repetition: Repetition, then: int, depth: int) -> int:
        body, least = repetition.body, repetition.least

        def more_or_enough(more: int) -> list[int]:
            return [more, then] if repetition.is_greedy else [then, more]

        if repetition.most is None:
            start = loop = self._vertex([])
            again = self._add(body, loop, depth)
            self.successors[loop] = more_or_enough(again)
            if least:
                start, least = again, least - 1
            elif self._captures and _may_be_empty(body):  # Then one empty turn is allowed.
                start = self._vertex(more_or_enough(again))
        else:
            start = self._vertex([then])
            first_copy = len(self.successors)
            for _ in range(repetition.most - least):
                copy = len(self.successors)
                start = self._vertex(more_or_enough(self._add(body, start, depth)))
                for vertex in range(copy, start + 1):
                    self._families.setdefault(vertex, first_copy + vertex - copy)
        for _ in range(least):
            start = self._add(body, start, depth)
        return start

    def _vertex(self, successors: list[int]) -> int:
        self._budget.spend(_VERTEX_STEPS)
        self.successors.append(successors)
        return len(self.successors) - 1


def _may_be_empty(node: Node) -> bool:
    if isinstance(node, Repetition):
        return node.least == 0 or _may_be_empty(node.body)
    if isinstance(node, Group):
        return any(all(map(_may_be_empty, sequence)) for sequence in node.alternatives)
    return isinstance(node, Assertion)
