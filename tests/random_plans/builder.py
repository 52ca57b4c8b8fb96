"""Grows a random plan, and keeps track of how much of its order Polars defines.

Every node has one right multiset of rows. Only the root may fail, since an engine need not run the
parts of a plan that it can do without.
"""

import random
from dataclasses import dataclass

import polars as pl

from random_plans import tables
from random_plans.themes import theme_of

MOST_ROWS = 2500
MOST_COLUMNS = 8
# Steps that compute fuse with each other, so each further one multiplies a theme's kernels.
MOST_COMPUTING_STEPS = 2
COMPUTING_WEIGHT = 14

_KEEP_HEIGHT = {"rename", "sort", "with_columns", "with_row_index"}

_PLAIN = {}
_COMPUTING = {}


def operation(weight, *, family=None):
    """Registers a function of a builder and a node. It returns a node, or raises `Unsuitable`.

    One that needs a generated kernel names a family. A theme uses one member of each family, and
    `weight` then says how many themes choose this one.
    """

    def register(function):
        if family is None:
            _PLAIN[function] = weight
        else:
            _COMPUTING.setdefault(family, []).extend([function] * weight)
        return function

    return register


class Unsuitable(Exception):
    """The operation does not fit its input, so another is drawn."""


@dataclass(frozen=True)
class Node:
    name: str
    query: pl.LazyFrame
    schema: dict
    height: int | None  # None if the query fails.
    # The columns whose sequence of values is defined. Rows that tie in them may swap places.
    ordered: frozenset
    lines: tuple  # How it was made, like Python.

    @property
    def columns(self):
        return list(self.schema)

    @property
    def is_ordered(self):
        return self.ordered >= set(self.schema)


ALL = object()  # As `ordered`: every column.


class Builder:
    def __init__(self, seed, folder):
        self.rng = rng = random.Random(seed)
        self.theme = theme_of(seed)
        self._folder = folder
        # The first two columns of a table are computed with. The others only join, sort and ride.
        self._types = [self.theme.key, self.theme.value, *rng.sample(tables.TYPES, 2)]
        self._domains = {
            dtype: (rng.choice(tables.DOMAIN_SIZES), rng.choice(tables.DOMAIN_STYLES))
            for dtype in self._types
        }
        self._computing = [self.theme.choice(*family) for family in _COMPUTING.items()]
        self._reusable = []
        self._commitments = {}
        self._names = 0
        self._computed = set()

    def build(self):
        return self._grow(self.rng.randint(1, 5), is_root=True)

    def other_input(self):
        """A new subplan, or one that the plan already has."""
        if self.chance(0.3):
            return self.rng.choice(self._reusable)
        return self._grow(self.rng.choice([0, 0, 0, 1, 1, 2]))

    def commit_to(self, topic, choice):
        """Keeps features that do not go together out of one plan. The first choice stands."""
        if self._commitments.setdefault(topic, choice) != choice:
            raise Unsuitable

    def chance(self, share):
        return self.rng.random() < share

    def some(self, items, most):
        return self.rng.sample(items, self.rng.randint(1, min(most, len(items))))

    def new_name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    def column_of(self, node, dtype):
        names = [name for name in node.columns if node.schema[name] == dtype]
        if not names:
            raise Unsuitable
        return self.rng.choice(names)

    def apply(self, template, name, dtype):
        """Fills in one of the theme's expressions."""
        size, style = self._domains[dtype]
        values = tables.domain(dtype, size, "dense" if style == "edges" else style)
        return template(pl.col(name), lambda: pl.lit(self.rng.choice(values), dtype))

    def call(self, node, method, *arguments, ordered=(), **options):
        """Calls a LazyFrame's method, or a function of a list of them if `node` is a list."""
        inputs = [*node] if isinstance(node, list) else [node]
        inputs += [x for x in arguments if isinstance(x, Node)]
        values = [x.query if isinstance(x, Node) else x for x in arguments]
        shown = [*map(_show, arguments), *(f"{name}={_show(x)}" for name, x in options.items())]
        if isinstance(node, list):
            query = getattr(pl, method)([x.query for x in node], *values, **options)
            text = f"pl.{method}({', '.join([_show(node), *shown])})"
        else:
            query = getattr(node.query, method)(*values, **options)
            text = f"{node.name}.{method}({', '.join(shown)})"
        if any(x.height is None for x in inputs):
            raise Unsuitable
        height = node.height if method in _KEEP_HEIGHT else _height_of(query)
        return self._node(query, height, ordered, text, inputs)

    def select(self, node, names):
        if node.height is None:
            raise Unsuitable
        text = f"{node.name}.select({names})"
        return self._node(node.query.select(names), node.height, node.ordered, text, [node])

    def rename(self, node, names):
        return self.call(node, "rename", names, ordered=[names.get(x, x) for x in node.ordered])

    def in_order(self, node):
        """Rows that tie in every column are alike, so sorting by all leaves no choice."""
        if node.is_ordered:
            return node
        return self.call(node, "sort", self.rng.sample(node.columns, len(node.schema)), ordered=ALL)

    def _grow(self, steps, is_root=False):
        node = self._scan()
        while steps > 0:
            self._reusable.append(node)
            weights = dict(_PLAIN)
            if len(self._computed) < MOST_COMPUTING_STEPS:
                weights |= {x: COMPUTING_WEIGHT for x in self._computing if x not in self._computed}
            (function,) = self.rng.choices(list(weights), list(weights.values()))
            self._computed |= {function} & set(self._computing)
            try:
                grown = function(self, node)
                if grown.height is None and is_root and self.chance(0.4):
                    return grown
                if grown.height is None or grown.height > MOST_ROWS:
                    raise Unsuitable
                if grown.height == 0 < node.height and self.chance(0.8):
                    raise Unsuitable  # Or most plans would end up empty.
            except Unsuitable:
                self._computed.discard(function)
                continue
            steps -= 1
            if len(grown.schema) > MOST_COLUMNS and (steps > 0 or not is_root):
                grown = self.select(grown, self.rng.sample(grown.columns, MOST_COLUMNS))
            node = grown
        return node

    def _scan(self):
        rng, height = self.rng, tables.random_height(self.rng)
        columns, notes = {}, []
        for name, dtype in zip("kvab", self._types, strict=True):
            values = tables.domain(dtype, *self._domains[dtype])
            columns[name], how = tables.random_column(rng, values, height)
            notes.append(f"{name}: {dtype} of {self._domains[dtype]}, {how}")
        frame = pl.DataFrame(columns)
        if self.chance(0.6) or not all(map(tables.is_scanned, self._types)):
            pieces = tables.split(rng, frame, 4)
            query, source = pl.concat(pieces, rechunk=False).lazy(), "frame"
        else:
            pieces = tables.split(rng, frame, 3)
            paths = [self._folder / self.new_name("table") for _ in pieces]
            options = {
                "compression": rng.choice(["uncompressed", "snappy", "snappy", "zstd"]),
                "row_group_size": max(1, height // rng.choice([1, 2, 5])),
            }
            for piece, path in zip(pieces, paths, strict=True):
                piece.write_parquet(path, **options)
            query, source = pl.scan_parquet(paths), f"Parquet {options}"
        text = "\n    # ".join([f"{source} of {[piece.height for piece in pieces]} rows", *notes])
        return self._node(query, height, ALL, text, [])

    def _node(self, query, height, ordered, text, inputs):
        schema = dict(query.collect_schema())
        name = self.new_name("t")
        lines = dict.fromkeys(line for node in inputs for line in node.lines)
        ordered = frozenset(schema if ordered is ALL else set(ordered) & set(schema))
        return Node(name, query, schema, height, ordered, (*lines, f"{name} = {text}"))


def _height_of(query):
    try:
        return query.collect(engine="in-memory").height
    except pl.exceptions.PolarsError:
        return None
    except pl.exceptions.PanicException:
        raise Unsuitable from None  # Then there is no oracle.


def _show(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, Node):
        return value.name
    if isinstance(value, pl.LazyFrame):
        return f"pl.LazyFrame({value.collect().to_dict(as_series=False)})"
    if callable(value) and not isinstance(value, pl.Expr):
        return value.__name__
    return " ".join(str(value).split()) if isinstance(value, pl.Expr) else repr(value)
