"""Functions of lists, arrays and structs. Many share a query, since each kernel costs a compile."""

import polars as pl
import pytest

from headrace._translate.registry import POLARS_RELEASE
from support.differential import assert_fails_alike, assert_matches
from support.engines import POLARS_2
from support.nested import nested_frame

ints, floats, texts, records = (pl.col(name) for name in ("ints", "floats", "texts", "records"))
array, record, n, text = (pl.col(name) for name in ("array", "record", "n", "text"))
RECORD = pl.Struct({"f": pl.Float64, "s": pl.String})


@pytest.fixture(scope="module")
def frame():
    dtypes = {"ints": pl.List(pl.Int32), "floats": pl.List(pl.Float64), "texts": pl.List(pl.String)}
    dtypes |= {"records": pl.List(RECORD), "array": pl.Array(pl.Int32, 3), "record": RECORD}
    few = nested_frame(100, few=True, **dtypes, n=pl.Int32(), text=pl.String())
    return pl.concat(
        [few, nested_frame(60, **dtypes).join(few["row", "n", "text"], on="row")]
    ).lazy()


def check(frame, *expressions, approximate=()):
    named = [expression.alias(f"{i} {expression}") for i, expression in enumerate(expressions)]
    rough = {f"rough {i}": expression for i, expression in enumerate(approximate)}
    query = frame.select(*named, **rough)
    assert_matches(query, approximate=rough, configurations=["default", "tiny chunks"])


@pytest.mark.parametrize("lists", [ints, texts, records], ids=str)
def test_rearranging(frame, lists):
    each = lists.list
    check(
        frame,
        each.len(),
        each.first(),
        each.get(n, null_on_oob=True),
        each.slice(n, 2),
        each.tail(2),
        each.slice(-4, 2),
        each.drop_nulls(),
        each.sort(),
        each.sort(descending=True, nulls_last=True),
        each.shift(n),
        each.gather([0, -2, None], null_on_oob=True),
        each.gather_every(2, 1),
        each.last().repeat_by(n + 1),
        pl.concat_list(lists, each.first(), lists),
    )


def test_searching(frame):
    check(
        frame,
        n.is_in(ints),
        n.is_in(array),
        text.is_in(texts),
        ints.list.contains(n),
        ints.list.contains(None),
        floats.list.contains(0.0),
        floats.list.count_matches(float("nan")),
        *[records.list.contains(record)] * POLARS_2,  # Polars 1 panics.
        array.arr.contains(n, nulls_equal=False),
    )


def test_is_in_works_row_by_row():
    frame = pl.LazyFrame({"x": [1, 2], "l": [[1, 5], [1, 5]]})
    result = assert_matches(frame.select(pl.col("x").is_in("l")), configurations=["default"])
    assert result["x"].to_list() == [True, False]


def test_reducing(frame):
    moderate = frame.head(100).collect().lazy()
    check(
        moderate,
        *(getattr(ints.list, name)() for name in ("sum", "min", "arg_max", "median")),
        floats.list.max() + 1,
        floats.list.arg_min(),
        texts.list.max(),
        array.arr.sum(),
        approximate=[ints.list.mean(), floats.list.sum(), array.arr.std(), ints.list.var(ddof=0)],
    )


def test_arithmetic_and_ranges(frame):
    check(
        frame,
        ints + n,
        ints * ints,
        floats / 3.0,
        array - array,
        ints.list.diff(),
        *[pl.struct(n, m=n + 1) * n] * POLARS_2,
        pl.int_ranges(n, 3),
        pl.int_ranges(5, n, -2, dtype=pl.Int8),
        pl.concat_arr(array, n),
        array.arr.sort().arr.shift(1).arr.to_list(),
    )


def test_structs(frame):
    check(
        frame,
        pl.struct(n, text, ints, record),
        pl.struct(n, text).struct.field("text"),
        record.struct.field("s"),
        record.struct.rename_fields(["x", "y"]),
        record.struct.with_fields(f=n, more=texts),
        *[ints.list.to_struct(fields=["a", "b"])] * (not (2, 0) <= POLARS_RELEASE < (2, 2)),
    )
    assert_matches(frame.select("row", "record", "n").unnest("record", separator="."))


def test_splitting_and_joining():
    words = ["", "a", " ", "a b ", "  é€ a long enough word", "aaa", None]
    frame = pl.DataFrame({"text": words}).join(
        pl.DataFrame({"by": ["", " ", "aa", None]}), how="cross"
    )
    by = pl.col("by")
    check(
        frame.lazy(),
        text.str.split(by),
        text.str.split(" ", inclusive=True),
        text.str.split_exact(" ", 1),
        text.str.split_exact("aa", 2, inclusive=True),
        text.str.splitn(by, 2),
        text.str.split(" ").list.join(by),
        pl.concat_list(text, by).list.join("-", ignore_nulls=False),
    )


def test_errors(frame):
    failing = [ints.list.get(1), ints.list.gather([5]), ints.list.to_array(2)]
    for expression in [*failing, *[pl.int_ranges(0, 3, n)] * POLARS_2]:
        assert_fails_alike(frame.select(expression), configurations=["default"])


def test_a_struct_that_is_only_taken_apart_is_never_built(frame, engine):
    query = frame.select(pl.struct(n, m=n + 1).struct.field("m"))
    assert "struct_of_items" not in engine.explain(query)
    assert "struct_of_items" in engine.explain(frame.select(pl.struct(n, m=n + 1)))
    assert_matches(query, configurations=["default"])
