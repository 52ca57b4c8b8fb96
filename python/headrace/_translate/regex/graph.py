"""A pattern as a nondeterministic automaton: Thompson's construction, built from the end."""

from __future__ import annotations

from collections.abc import Iterable

from headrace._translate.regex.characters import Characters
from headrace._translate.regex.limits import Budget, check_nesting
from headrace._translate.regex.syntax import Assertion, Group, Node, OneOf, Repetition

FINAL = 0
_VERTEX_STEPS = 8


class Graph:
    """A vertex reads a character, checks an assertion or does neither, and then moves on."""

    def __init__(self, pattern: Group, budget: Budget) -> None:
        self.sets: dict[Characters, int] = {}  # Each distinct set, and its number.
        self.reads: dict[int, int] = {}  # The number of the set that a vertex reads.
        self.assertions: dict[int, Assertion] = {}
        self.successors: list[list[int]] = [[]]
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
        starts = []
        for sequence in group.alternatives:
            start = then
            for node in reversed(sequence):
                start = self._add(node, start, depth)
            starts.append(start)
        return self._vertex(starts)

    def _add_repetition(self, repetition: Repetition, then: int, depth: int) -> int:
        body, least = repetition.body, repetition.least
        if repetition.most is None:
            loop = self._vertex([then])
            again = self._add(body, loop, depth)
            self.successors[loop].append(again)
            start, least = (again, least - 1) if least else (loop, 0)
        else:
            start = self._vertex([then])
            first_copy = len(self.successors)
            for _ in range(repetition.most - least):
                copy = len(self.successors)
                start = self._vertex([self._add(body, start, depth), then])
                for vertex in range(copy, start + 1):
                    self._families.setdefault(vertex, first_copy + vertex - copy)
        for _ in range(least):
            start = self._add(body, start, depth)
        return start

    def _vertex(self, successors: list[int]) -> int:
        self._budget.spend(_VERTEX_STEPS)
        self.successors.append(successors)
        return len(self.successors) - 1
