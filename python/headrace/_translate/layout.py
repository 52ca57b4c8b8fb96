"""Lays out values that are not element-wise, for one way of grouping a stream.

Such a value is a graph of row functions over leaves. Each leaf becomes a column, and a program then
computes the rest.

| leaf | is | made by |
|---|---|---|
| an aggregate | its group's | a group-by, joined back |
| window | a scan or a shift in its group | a sort by the keys, and that operator |
| over | a value in finer groups | another `Groups` of the same stream |
| ranged | a value of a range of rows in its group | row_ranges.py |
| beside | a column of other rows, by position | a horizontal concat, or a join |
| lookup | a row of its group, by an index | a join |
| carried, and all others | a part of new `Rows` | derived_rows.py |
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from headrace._translate.aggregation import ORDERLESS, add_aggregates, of_no_rows
from headrace._translate.derived_rows import derived_table
from headrace._translate.dtypes import INT64
from headrace._translate.program import program_operation
from headrace._translate.row_ranges import Ranges, located
from headrace._translate.step import Refusal
from headrace._translate.stream import Order, SortKey, Stream
from headrace._translate.table import Table, batches
from headrace._translate.value import (
    Level,
    Rows,
    Value,
    fill_null,
    identity,
    leaf,
    length_of,
    outermost,
)
from headrace._translate.windows import own_row

MAX_WINDOW_DEPTH = 100  # Laying out is recursive.
_ELEMENT_WISE = ("call", "column", "literal", "list")
_ATTACHED = ("window", "over", "ranged", "beside", "lookup")


def is_element_wise(*values: Value) -> bool:
    """Whether a program computes them from the input's own rows."""
    return not outermost(values, lambda each: each.op not in _ELEMENT_WISE or each.rows is not None)


def _leaves(values: Sequence[Value]) -> list[Value]:
    return outermost(values, lambda each: each.level == Level.GROUP or each.op not in _ELEMENT_WISE)


def _own_arguments(value: Value) -> Sequence[Value]:
    """Those that are on the leaf's own rows."""
    if value.op in ("window", "over", "ranged"):
        return value.arguments
    return value.arguments[:1] if value.op == "lookup" else ()


def _inherited(values: Sequence[Value]) -> list[Value]:
    """The leaves that their rows must be made with."""
    found: dict[bytes, Value] = {}
    while values:
        leaves = [each for each in _leaves(values) if identity(each) not in found]
        found.update((identity(each), each) for each in leaves)
        values = [argument for each in leaves for argument in _own_arguments(each)]
    return [v for v in found.values() if v.level == Level.ROW and v.op not in _ATTACHED]


def _distinct(values: Sequence[Value]) -> list[Value]:
    return list({identity(value): value for value in values}.values())


class Groups:
    def __init__(self, root: Table, depth: int = 0, every: Stream | None = None) -> None:
        """`every` has the keys of all groups, if some may have no rows."""
        self.root = root
        self._every = every
        self._depth = depth
        self._tables: dict[Rows, Table] = {}
        self._finer: dict[tuple[Table, tuple[int, ...], Order], Groups] = {}

    def of_table(self, root: Table, every: Stream | None = None) -> Groups:
        """Other groups, which count as nested in these."""
        return Groups(root, self._depth, every)

    def columns(self, rows: Rows | None, values: Sequence[Value]) -> tuple[Table, list[int]]:
        """A table of these rows, and its columns that hold the values."""
        table = self.prepared(rows, values)
        table.store(values)
        return table, [table.place(value) for value in values]

    def prepared(self, rows: Rows | None, values: Sequence[Value]) -> Table:
        """A table of these rows, from whose columns a program can compute the values."""
        table = self.root
        if rows is not None:
            inherited = _inherited(values)
            if rows not in self._tables or not all(map(self._tables[rows].has, inherited)):
                self._tables[rows] = derived_table(self, rows, inherited)
            table = self._tables[rows]
        self._attach(table, values)
        return table

    def reduced(self, results: Sequence[Value], maintain_order: bool = False) -> Stream:
        """A row of the keys and the results for each group.

        Only a root that has never been sorted can give its groups in order.
        """
        leaves = outermost(results, lambda value: value.op == "aggregate")
        keys = list(range(len(self.root.keys)))
        if self._every is None:
            first, *passes = self._passes(_distinct(leaves), maintain_order)
            table = Table(self._reduce(*first, maintain_order), keys)
            table.note(first[1], range(len(keys), len(table.stream.dtypes)))
        else:
            passes = list(batches(_distinct(leaves), lambda each: each.rows).items())
            table = Table(self._every.fork(), keys)
        for rows, batch in passes:
            self._add_pass(table, rows, batch)
        outputs = [*table.stream.columns()[: len(table.keys)], *results]
        places = {each: table.place(each) for each in leaves}
        step = table.stream.step
        last = step.add(program_operation(outputs, None, places), table.stream.last)
        return Stream(step, last, [output.dtype for output in outputs])

    def _passes(
        self, leaves: Sequence[Value], maintain_order: bool
    ) -> list[tuple[Rows | None, list[Value]]]:
        """The first has every group, in order if need be."""
        early = [
            each
            for each in leaves
            if each.rows is None and (not maintain_order or is_element_wise(*each.arguments))
        ]
        later = list(batches((v for v in leaves if v not in early), lambda v: v.rows).items())
        if early or not later:
            return [(None, early), *later]
        has_all = not self.root.keys or (not maintain_order and length_of(later[0][0]) is None)
        return later if has_all else [(None, []), *later]

    def _add_pass(self, table: Table, rows: Rows | None, leaves: Sequence[Value]) -> None:
        stream, other = table.stream, self._reduce(rows, leaves, False)
        if not table.keys:
            table.note(leaves, stream.append({"horizontal_concat": {}}, other.dtypes, other.last))
            return
        table.note(leaves, stream.join(table.keys, other, "left"))
        if length_of(rows) is not None or self._every is not None:
            defaults = {each: fill for each in leaves if (fill := of_no_rows(each)) is not None}
            filled = [fill_null(stream.column(table.place(v)), defaults[v]) for v in defaults]
            table.note(defaults, stream.compute(filled))

    def _reduce(self, rows: Rows | None, leaves: Sequence[Value], maintain_order: bool) -> Stream:
        """The keys and these aggregates, for the groups that have such rows."""
        arguments = [a for each in leaves for a in each.arguments if a.level != Level.SCALAR]
        arguments += [argument.exists for argument in arguments if argument.exists is not None]
        table = self.prepared(rows, arguments)
        source = table.stream.fork()
        if maintain_order or any(each.function not in ORDERLESS for each in leaves):
            source.order_groups(table.keys, table.order)
        outputs = [*map(source.column, table.keys), *arguments]
        last = source.step.add(table.program(outputs), source.last)
        stream = Stream(source.step, last, [output.dtype for output in outputs])
        keys = stream.columns()[: len(table.keys)]
        stored = dict(zip(arguments, stream.columns()[len(keys) :], strict=True))
        stored |= {a: replace(stored[a], exists=stored[a.exists]) for a in arguments if a.exists}
        plain = [
            replace(each, arguments=tuple(stored.get(a, a) for a in each.arguments), rows=None)
            for each in leaves
        ]
        places = add_aggregates(stream.step, keys, plain, maintain_order and bool(keys))
        stream.step.then(program_operation([*keys, *plain], None, places))
        return Stream(stream.step, stream.step.last, [each.dtype for each in (*keys, *plain)])

    def _attach(self, table: Table, values: Sequence[Value]) -> None:
        """Gives the table a column for each leaf."""
        leaves = _distinct([each for each in _leaves(values) if not table.has(each)])
        if not leaves:
            return
        self._depth += 1
        if self._depth > MAX_WINDOW_DEPTH:
            raise Refusal(f"windows are nested more than {MAX_WINDOW_DEPTH} deep")
        arguments = [argument for each in leaves for argument in _own_arguments(each)]
        self._attach(table, arguments)
        table.store(arguments)
        leaves = [each for each in leaves if not table.has(each)]
        kinds = batches(leaves, lambda each: "total" if each.level == Level.GROUP else each.op)
        if totals := kinds.pop("total", None):
            reduced = self.reduced(totals)
            table.note(totals, table.stream.join(table.keys, reduced))
        self._attach_besides(table, kinds.pop("beside", []))
        self._attach_lookups(table, kinds.pop("lookup", []))
        table.add_windows([each for each in kinds.pop("window", []) if not table.has(each)])
        self._attach_overs(table, kinds.pop("over", []))
        self._attach_ranged(table, kinds.pop("ranged", []))
        if kinds:
            raise Refusal("a column is used beside rows that are not its own")
        self._depth -= 1

    def _attach_overs(self, table: Table, leaves: Sequence[Value]) -> None:
        for finer, batch in batches(leaves, lambda each: self.finer_groups(table, each)).items():
            overs = [each.over for each in batch if each.over is not None]
            table.note(batch, finer.columns(None, [over.body for over in overs])[1])

    def _attach_ranged(self, table: Table, leaves: Sequence[Value]) -> None:
        alike = batches(leaves, lambda v: (*map(table.place, v.arguments[:3]), *v.parameters))
        for (*columns, has_lower, has_upper), batch in alike.items():
            stream, group = table.stream, table.numbered_groups()
            index, *bounds = ([*group, stream.column(each)] for each in columns)
            rows, windows, bodies = Table(stream.fork(), []), Table(stream, []), []
            for each in batch:
                assert each.over is not None
                places = [table.place(argument) for argument in each.arguments[3:]]
                rows.note(each.over.inputs, places)
                windows.note(map(own_row, each.over.inputs), places)
                bodies.append(each.over.body)
            ends = located(rows.stream, index, stream, bounds, (bool(has_lower), bool(has_upper)))
            table.note(batch, Ranges(rows, windows, *map(stream.column, ends)).add(bodies, self))

    def finer_groups(self, table: Table, value: Value) -> Groups:
        """Those of an `over`, whose arguments are columns of the table."""
        over = value.over
        assert over is not None
        places = iter([table.place(argument) for argument in value.arguments])
        added = dict.fromkeys(next(places) for _ in range(over.key_count))
        keys = (*table.keys, *(key for key in added if key not in table.keys))
        order = (*(SortKey(next(places), *each) for each in over.directions), *table.order)
        if (table, keys, order) not in self._finer:
            root = Table(table.stream, list(keys), order)
            self._finer[table, keys, order] = Groups(root, self._depth)
        finer = self._finer[table, keys, order]
        finer.root.note(over.inputs, places)
        return finer

    def _attach_besides(self, table: Table, leaves: Sequence[Value]) -> None:
        alike = batches(leaves, lambda each: (each.arguments[0].rows, each.parameters[0]))
        for (rows, broadcasts), batch in alike.items():
            same_length = length_of(rows) == length_of(batch[0].rows)
            values = [each.arguments[0] for each in batch]
            if not table.keys:
                other, columns = self.columns(rows, values)
                table.add_beside(batch, other.extract(columns), same_length, bool(broadcasts))
                continue
            other, columns = self.columns(rows, [_positions(rows), *values, _positions(rows)])
            source = other.picked(columns)
            positions = _positions(batch[0].rows)
            self._attach(table, [positions])
            table.add_matched(batch, table.place(positions), source, same_length, bool(broadcasts))

    def _attach_lookups(self, table: Table, leaves: Sequence[Value]) -> None:
        alike = batches(leaves, lambda v: (table.place(v.arguments[0]), v.arguments[1].rows))
        for (index, rows), batch in alike.items():
            other, columns = self.columns(
                rows, [_positions(rows), *(v.arguments[1] for v in batch)]
            )
            source = other.picked(columns)
            table.note(batch, table.stream.join([*table.keys, index], source, "left"))


def _positions(rows: Rows | None) -> Value:
    return leaf("window", INT64, rows, function="position", parameters=(0,))
