"""Walks Polars' plan, translating each node once, and assembles the supported subtrees."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import polars as pl

from headrace._translate.expressions import Query
from headrace._translate.nodes import inputs_of, translate_node
from headrace._translate.step import WALKER_ERRORS, Refusal, Step, Struct, Visitor

KNOWN_IR_VERSIONS = (14, 16)
MAX_PLAN_DEPTH = 1000
# A shared node runs once for each use, which may add this many nodes to a plan.
MAX_REPEATED_NODES = 1000


class Untranslatable(Exception):
    def __init__(self, node: str, reason: str) -> None:
        super().__init__(f"{node}: {reason}")
        self.node = node
        self.reason = reason


@dataclass
class Translation:
    plan: Struct
    frames: list[pl.DataFrame]  # Already projected. A frame_scan's `frame` indexes this list.
    schema: pl.Schema
    pays: bool  # False if the rows would only be copied to the device and straight back.


@dataclass
class Split:
    subtrees: dict[int, Translation] = field(default_factory=dict)
    fallbacks: list[tuple[str, str]] = field(default_factory=list)  # (node, reason)


@dataclass
class _Node:
    inputs: list[int]
    step: Step | None = None  # None unless the node and all below it are supported.
    depth: int = 1
    size: int = 1  # Counts a shared node once for each use.


def translate(visitor: Visitor, node: int, explain: Callable[[], str] | None = None) -> Translation:
    """The whole subtree under `node`. Raises Untranslatable for its first unsupported node."""
    current = visitor.get_node()
    try:
        nodes, fallbacks = _translate_nodes(Query(visitor, explain), node)
        if fallbacks:
            raise Untranslatable(*fallbacks[0])
        return _assemble(visitor, nodes, node)
    finally:
        visitor.set_node(current)


def split(visitor: Visitor, explain: Callable[[], str] | None = None) -> Split:
    """The largest supported subtrees under the current node, and every unsupported node.

    `explain` gives the optimised plan's text. Without it, Time and nanosecond Datetime literals
    are refused, because the visitor alone does not show them exactly.
    """
    root = visitor.get_node()
    try:
        nodes, fallbacks = _translate_nodes(Query(visitor, explain), root)
        tops = [root, *(i for node in nodes.values() if node.step is None for i in node.inputs)]
        supported = dict.fromkeys(top for top in tops if nodes[top].step is not None)
        return Split({top: _assemble(visitor, nodes, top) for top in supported}, fallbacks)
    finally:
        visitor.set_node(root)


def _inputs_first(visitor: Visitor, root: int) -> Iterator[tuple[int, list[int]]]:
    """Each node once, with its inputs, and after them."""
    inputs: dict[int, list[int]] = {}
    pending = [(root, False)]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            yield node, inputs[node]
        elif node not in inputs:
            visitor.set_node(node)
            inputs[node] = inputs_of(visitor)
            pending.append((node, True))
            pending.extend((below, False) for below in reversed(inputs[node]))


def _translate_nodes(query: Query, root: int) -> tuple[dict[int, _Node], list[tuple[str, str]]]:
    visitor = query.visitor
    major, minor = visitor.version()
    if major not in KNOWN_IR_VERSIONS:
        return {root: _Node([])}, [("Plan", f"version {major}.{minor} of Polars' IR is not known")]

    nodes: dict[int, _Node] = {}
    fallbacks = []
    for number, inputs in _inputs_first(visitor, root):
        node = nodes[number] = _Node(inputs)
        visitor.set_node(number)
        name = "Hidden"
        try:
            try:
                view = visitor.view_current_node()
            except WALKER_ERRORS as error:
                raise Refusal(f"Polars does not show this node: {error}") from error
            name = type(view).__name__
            below = [nodes[i] for i in inputs]
            single_row = len(below) == 1 and below[0].step is not None and below[0].step.single_row
            step = translate_node(query, view, single_row)
            if all(other.step is not None for other in below):
                node.depth += max((other.depth for other in below), default=0)
                node.size += sum(other.size for other in below)
                if node.depth > MAX_PLAN_DEPTH:
                    raise Refusal(f"the plan is more than {MAX_PLAN_DEPTH} nodes deep")
                if node.size > len(nodes) + MAX_REPEATED_NODES:
                    raise Refusal(f"shared subplans would repeat over {MAX_REPEATED_NODES} nodes")
                node.step = step
        except Refusal as refusal:
            fallbacks.append((name, str(refusal)))
    return nodes, fallbacks


def _assemble(visitor: Visitor, nodes: dict[int, _Node], root: int) -> Translation:
    plan: list[Struct] = []
    frames: list[pl.DataFrame] = []
    pays = False
    results: list[int] = []  # The positions in `plan` of finished nodes that await their consumer.
    pending = [(root, False)]
    while pending:
        number, expanded = pending.pop()
        node = nodes[number]
        if not expanded:
            pending.append((number, True))
            pending.extend((below, False) for below in reversed(node.inputs))
            continue
        assert node.step is not None
        pays = pays or node.step.computes
        first_input = len(results) - len(node.inputs)
        inputs = results[first_input:]
        del results[first_input:]
        operations = node.step.operations
        if node.step.frame is not None:
            scan = {**operations[0]["frame_scan"], "frame": len(frames)}
            operations = [{"frame_scan": scan}, *operations[1:]]
            frames.append(node.step.frame)
        for operation in operations:
            plan.append({"operation": operation, "inputs": inputs})
            inputs = [len(plan) - 1]
        results.extend(inputs)

    visitor.set_node(root)
    schema = pl.Schema(visitor.get_schema())
    return Translation({"nodes": plan, "names": schema.names()}, frames, schema, pays)
