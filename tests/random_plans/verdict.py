"""Runs one seed's plan, and compares the outcome with that of Polars' in-memory engine."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from random_plans import joins, nesting, operations, strings, times, windows  # noqa: F401  They register themselves.
from random_plans.builder import Builder
from support.differential import assert_same_frame
from support.engines import CONFIGURATIONS, make_engine

AGREED = "agreed"
AGREED_ON_ERROR = "agreed on an error"
DISPUTED = "disputed within Polars"
FAILED = "failed"


@dataclass(frozen=True)
class Verdict:
    seed: int
    kind: str
    details: str = ""

    def __str__(self):
        rerun = f"python tests/random_plans/run.py --seeds {self.seed}"
        return f"Seed {self.seed} {self.kind} ({rerun})\n{self.details}"


def judge(seed, *, polars_only=False, on_plan=None):
    """`polars_only` tests the generator: Polars' streaming engine stands in for Headrace."""
    with tempfile.TemporaryDirectory(prefix="headrace-plan-") as folder:
        builder = Builder(seed, Path(folder))
        root = builder.build()
        configuration = builder.rng.choice(list(CONFIGURATIONS))
        plan = "\n".join([*root.lines, f"# ordered: {sorted(root.ordered)}; {configuration}"])
        if on_plan:
            on_plan(plan)
        expected = _outcome(root, "in-memory")
        engine = "streaming" if polars_only else make_engine(**CONFIGURATIONS[configuration])
        actual = _outcome(root, engine)
        fault = find_fault(actual, expected, root.ordered)
        if fault is None:
            return Verdict(seed, AGREED_ON_ERROR if isinstance(actual, BaseException) else AGREED)
        is_disputed = not polars_only and _polars_contradicts_itself(root, actual, expected)
        return Verdict(seed, DISPUTED if is_disputed else FAILED, f"{plan}\n{fault}")


def _polars_contradicts_itself(root, actual, expected):
    """Then there is no oracle for the rows. An error or a fallback of ours is never excused."""
    others = [
        _outcome(root, "streaming"),
        _outcome(root, "in-memory", optimizations=pl.QueryOptFlags.none()),
    ]
    return any(
        find_fault(other, expected, root.ordered)
        for other in others
        if all(isinstance(x, pl.DataFrame) for x in (actual, expected, other))
    )


def find_fault(actual, expected, ordered):
    """Each outcome is a frame or an error."""
    if isinstance(actual, BaseException) or isinstance(expected, BaseException):
        if type(actual) is type(expected):
            return None
        return f"got {_brief(actual)}, not {_brief(expected)}"
    if actual.schema != expected.schema or actual.height != expected.height:
        return f"got {_brief(actual)}, not {_brief(expected)}"
    actual, expected = _without_negative_zeros(actual), _without_negative_zeros(expected)
    in_order = [name for name in expected.columns if name in ordered]
    try:
        if len(in_order) < expected.width:
            assert_same_frame(actual, expected, ordered=False, context="with the rows sorted:")
        assert_same_frame(actual[in_order], expected[in_order], context="in order:")
    except AssertionError as error:
        return str(error)
    return None


def _outcome(root, engine, **options):
    try:
        return root.query.collect(engine=engine, **options)
    except (Exception, pl.exceptions.PanicException) as error:
        return error


def _brief(outcome):
    if isinstance(outcome, BaseException):
        return repr(outcome)
    return f"{outcome.height} rows of {dict(outcome.schema)}"


def _without_negative_zeros(frame):
    """The two zeros are one key, and either may stand for both."""
    floats = [pl.col(name) for name, dtype in frame.schema.items() if dtype.is_float()]
    return frame.with_columns(pl.when(x == 0).then(x.abs()).otherwise(x) for x in floats)
