"""How a plan is split between Headrace and Polars, and the limits on its size."""

import functools

import polars as pl
import pytest

from headrace._translate import Untranslatable, split, translate
from headrace._translate.expressions import MAX_EXPRESSION_DEPTH
from headrace._translate.program import MAX_CALLS
from headrace._translate.tree import MAX_PLAN_DEPTH
from support.differential import assert_matches

a = pl.col("a")
FRAME = pl.LazyFrame({"a": [3, 1, 2]})


def visit(query):
    return query._ldf.with_optimizations(pl.QueryOptFlags.none()._pyoptflags).visit()


def reasons(query):
    return [reason for _, reason in split(visit(query)).fallbacks]


def test_the_largest_supported_subtrees_and_every_unsupported_node():
    query = pl.concat(
        [
            FRAME.filter(a > 1).select(a.rank("random", seed=0)),
            FRAME.head(2).select(a.rank("random", seed=0)),
        ]
    ).sort("a")
    visitor = visit(query)
    root = visitor.get_node()
    parts = split(visitor)
    assert visitor.get_node() == root
    assert [node for node, _ in parts.fallbacks] == ["Select", "Select"]
    assert [subtree.pays for subtree in parts.subtrees.values()] == [True, False]
    with pytest.raises(Untranslatable, match="random"):
        translate(visitor, root)
    assert visitor.get_node() == root


def test_an_unknown_version_of_the_ir_is_refused():
    class Newer:
        def __init__(self, visitor):
            self.get_node, self.set_node = visitor.get_node, visitor.set_node

        def version(self):
            return (17, 0)

    parts = split(Newer(visit(FRAME)))
    assert not parts.subtrees
    assert "17.0" in parts.fallbacks[0][1]


def test_deep_expressions():
    def nested(depth):
        return FRAME.select(functools.reduce(lambda x, _: x ^ a, range(depth - 1), a))

    assert not reasons(nested(MAX_EXPRESSION_DEPTH))
    assert "nested more than" in reasons(nested(MAX_EXPRESSION_DEPTH + 1))[0]
    assert_matches(nested(300))


def test_too_many_operations():
    def wide(count):
        return FRAME.select((a + n).alias(f"x{n}") for n in range(1, count + 1))

    assert not reasons(wide(MAX_CALLS))
    assert "operations" in reasons(wide(MAX_CALLS + 1))[0]


def test_deep_plans():
    def stacked(depth):
        return functools.reduce(lambda lf, _: lf.select(-a), range(depth - 1), FRAME)

    assert not reasons(stacked(MAX_PLAN_DEPTH))
    assert "nodes deep" in reasons(stacked(MAX_PLAN_DEPTH + 1))[0]
    assert_matches(stacked(300))


def test_a_changed_constant_changes_only_a_literals_value():
    def shape(low, high):
        visitor = FRAME.filter((a > low) | (a * high < 0))._ldf.visit()
        nodes = translate(visitor, visitor.get_node()).plan["nodes"]
        return [{**x, "values": None} for x in nodes[-1]["operation"]["program"]["instructions"]]

    assert shape(5, 5) == shape(7, 2**40)
