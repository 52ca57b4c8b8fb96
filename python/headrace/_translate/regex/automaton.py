"""A deterministic automaton that reads characters and says whether a pattern matches anywhere.

Characters that the pattern cannot tell apart are one symbol. A state is a set of the graph's
vertices and the `Side` of the last character. Assertions wait for the next character, so all are
exact, and a match is seen one symbol late.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from headrace._translate.regex.characters import ASCII_CLASSES, END, Characters, span
from headrace._translate.regex.graph import FINAL, Graph
from headrace._translate.regex.limits import MAX_STATES, Budget
from headrace._translate.regex.oracle import unicode_class
from headrace._translate.regex.syntax import Group, Side
from headrace._translate.step import Refusal

FAILED, MATCHED, START = range(3)  # The first two are never left.
END_OF_TEXT = 0  # A symbol.

_State = tuple[frozenset[int], int]


@dataclass(frozen=True)
class Automaton:
    symbols: list[tuple[int, int]]  # Ascending code points, each with the symbol from there on.
    transitions: list[list[int]]  # By state, then by symbol.


class _Alphabet:
    def __init__(self, graph: Graph, budget: Budget) -> None:
        sides = _sides(graph, budget)
        sets = [*graph.sets, *sides.values()]
        changes: dict[int, int] = defaultdict(int, {0: 0})
        for number, characters in enumerate(sets):
            budget.spend(len(characters))
            for edge in characters:
                changes[edge] ^= 1 << number
        changes.pop(END, None)

        self.symbols: list[tuple[int, int]] = []
        memberships: dict[
            int, int
        ] = {}  # A bit for each set, and the symbol that is in just those.
        membership = 0
        for edge in sorted(changes):
            membership ^= changes[edge]
            self.symbols.append((edge, memberships.setdefault(membership, len(memberships) + 1)))
        self.size = len(memberships) + 1

        budget.spend(len(sets) * self.size // 4)
        self.symbols_in = [
            [symbol for membership, symbol in memberships.items() if membership >> number & 1]
            for number in range(len(sets))
        ]
        self.side_of = [Side.EDGE.value] + [0] * len(memberships)
        for side, symbols in zip(sides, self.symbols_in[len(graph.sets) :], strict=True):
            for symbol in symbols:
                self.side_of[symbol] |= side.value


def _sides(graph: Graph, budget: Budget) -> dict[Side, Characters]:
    """The kinds of character that the pattern's assertions look for."""
    sought = Side(0)
    for assertion in set(graph.assertions.values()):
        sought |= assertion.sought
    sides = {
        Side.LINE_FEED: span("\n", "\n"),
        Side.CARRIAGE_RETURN: span("\r", "\r"),
        Side.ASCII_WORD: ASCII_CLASSES["word"],
        Side.WORD: unicode_class(r"\w", budget) if Side.WORD in sought else (),
    }
    return {side: characters for side, characters in sides.items() if side in sought}


class _Subsets:
    """The subset construction. A match may start anywhere, so every state has the graph's start."""

    def __init__(self, graph: Graph, alphabet: _Alphabet, budget: Budget) -> None:
        self._graph = graph
        self._alphabet = alphabet
        self._budget = budget
        self._sides = set(alphabet.side_of)
        self._states: list[_State] = []
        self._numbers: dict[_State, int] = {}
        self._shortcuts: dict[tuple[int, ...], int] = {}

    def transitions(self) -> list[list[int]]:
        rows = [[FAILED] * self._alphabet.size, [MATCHED] * self._alphabet.size]
        self._number([], Side.EDGE.value)
        for state in self._states:  # It grows meanwhile.
            rows.append(self._row(*state))
        return rows

    def _row(self, vertices: frozenset[int], before: int) -> list[int]:
        graph, side_of = self._graph, self._alphabet.side_of
        targets: list[list[int]] = [[] for _ in side_of]
        matching_sides = set()
        for after in self._sides if graph.assertions else (0,):
            reached = graph.reachable((graph.start, *vertices), before, after)
            if FINAL in reached:
                matching_sides |= {after} if graph.assertions else self._sides
                continue
            for vertex in reached & graph.reads.keys():
                symbols = self._alphabet.symbols_in[graph.reads[vertex]]
                self._budget.spend(len(symbols))
                for symbol in symbols:
                    if side_of[symbol] == after:
                        targets[symbol] += graph.successors[vertex]
        self._budget.spend(2 * len(side_of))
        row = [MATCHED if Side.EDGE in matching_sides else FAILED]
        for side, successors in zip(side_of[1:], targets[1:], strict=True):
            row.append(MATCHED if side in matching_sides else self._number(successors, side))
        return row

    def _number(self, vertices: list[int], side: int) -> int:
        shortcut = (side, *vertices)
        if shortcut not in self._shortcuts:
            state = (self._graph.essential(vertices), side)
            if state not in self._numbers:
                if len(self._states) == MAX_STATES:
                    raise Refusal(f"a regular expression needs more than {MAX_STATES} states")
                self._numbers[state] = START + len(self._states)
                self._states.append(state)
            self._shortcuts[shortcut] = self._numbers[state]
        return self._shortcuts[shortcut]


def _fail_early(transitions: list[list[int]]) -> list[list[int]]:
    """Goes to `FAILED` in place of any state that cannot lead to a match."""
    sources = defaultdict(list)
    for state, row in enumerate(transitions):
        for target in set(row):
            sources[target].append(state)
    hopeful = {MATCHED}
    pending = [MATCHED]
    while pending:
        found = set(sources[pending.pop()]) - hopeful
        hopeful |= found
        pending += found
    return [[target if target in hopeful else FAILED for target in row] for row in transitions]


def build_automaton(pattern: Group, budget: Budget) -> Automaton:
    graph = Graph(pattern, budget)
    alphabet = _Alphabet(graph, budget)
    return Automaton(alphabet.symbols, _fail_early(_Subsets(graph, alphabet, budget).transitions()))
