"""Moves and truncates a Datetime by the calendar of its zone."""

from __future__ import annotations

from dataclasses import dataclass, replace

from headrace._translate.dtypes import INT32, INT64, SECONDS_IN_DAY, unit_digits
from headrace._translate.formulas import (
    above,
    any_of,
    at_most,
    divided,
    equal,
    minus,
    plus,
    present,
    times,
)
from headrace._translate.functions.casts import cast, whole_days
from headrace._translate.registry import POLARS_2, POLARS_RELEASE
from headrace._translate.spans import Span
from headrace._translate.step import Refusal
from headrace._translate.value import (
    Value,
    call,
    choose,
    fill_null,
    literal,
    only_if,
    require,
    retype,
)
from headrace._translate.zones import stepped_to, wall_clock, zone_of

_FIRST_MONDAY = 4  # In days since 1970.
_MEAN_MONTH_PAST_28_DAYS = 210_546  # In seconds.


@dataclass(frozen=True)
class VaryingSpan:
    """A Span for each row, of Int64 values. They are all null where its text is."""

    months: Value
    weeks: Value
    days: Value
    units: Value  # The nanoseconds, in the unit of the moments that it goes with.
    sign: Value

    @classmethod
    def parse(cls, text: Value, moment: Value) -> VaryingSpan:
        text = only_if(text, present(moment))
        months, weeks, days, nanoseconds, sign = (
            call("span_part", INT64, text, parameters=(part,)) for part in range(5)
        )
        sign = require(text, sign, "invalid_operation", "a string is not a duration, as '1d12h' is")
        units = divided(nanoseconds, 10 ** (9 - unit_digits(moment.dtype)))
        return cls(months, weeks, days, units, sign)


def day_length(moment: Value) -> int:
    return int(SECONDS_IN_DAY * 10 ** unit_digits(moment.dtype))


def shifted_by(moment: Value, span: Span, count: Value | None = None) -> Value:
    """The Datetime after `span`, or after one that is `count` (an Int64) times as long."""
    digits = unit_digits(moment.dtype)

    def scaled(amount: int) -> Value:
        if amount >= 2**63:
            raise Refusal("a duration does not fit 64 bits")
        step = literal(span.sign * amount, INT64)
        return step if count is None else times(count, step)

    if span.is_fixed(zone_of(moment.dtype)):
        return plus(moment, scaled(span.length(digits)))
    if _steps_in_turn(moment) and sum(map(bool, span.parts[:3])) > 1:
        for part in (Span(span.months), Span(0, span.weeks), Span(0, 0, span.days)):
            moment = shifted_by(moment, replace(part, negative=span.negative), count)
        return shifted_by(moment, replace(span, months=0, weeks=0, days=0), count)
    local = wall_clock(moment)
    if span.months:
        local = _months_later(local, scaled(span.months))
    if span.weeks or span.days:
        local = plus(local, scaled(Span(0, span.weeks, span.days).length(digits)))
    moved = stepped_to(moment, local)
    units = Span(nanoseconds=span.nanoseconds).length(digits)
    return plus(moved, scaled(units)) if units else moved


def shifted_by_each(moment: Value, span: VaryingSpan) -> Value:
    if _steps_in_turn(moment):
        zero = literal(0, INT64)
        nothing = replace(span, months=zero, weeks=zero, days=zero, units=zero)
        moment = _shifted_at_once(moment, replace(nothing, months=span.months))
        moment = _shifted_at_once(moment, replace(nothing, weeks=span.weeks))
        span = replace(span, months=zero, weeks=zero)
    return _shifted_at_once(moment, span)


def _steps_in_turn(moment: Value) -> bool:
    """Before 2.2, Polars goes back to the zone's clock after the months, the weeks and the days."""
    return POLARS_RELEASE < (2, 2) and zone_of(moment.dtype) is not None


def _shifted_at_once(moment: Value, span: VaryingSpan) -> Value:
    days = plus(times(span.weeks, 7), span.days)
    local = wall_clock(moment)
    local = choose(
        above(span.months, 0), _months_later(local, times(span.months, span.sign)), local
    )
    local = plus(local, times(times(days, span.sign), day_length(moment)))
    by_calendar = any_of(above(span.months, 0), above(days, 0))
    moved = choose(by_calendar, stepped_to(moment, local), moment)
    return plus(moved, times(span.units, span.sign))


def whole_steps(origin: Value, step: Span, moment: Value) -> Value:
    """The greatest count for which `shifted_by(origin, step, count)` is not after the moment."""
    digits, zone = unit_digits(moment.dtype), zone_of(moment.dtype)
    if step.negative or not step.length(digits) or step.nanoseconds % 10 ** (9 - digits):
        raise Refusal("an interval is not a positive, whole number of time units")
    if step.is_fixed(zone):
        return divided(retype(minus(moment, origin), INT64), step.length(digits))
    local, local_origin = wall_clock(moment), wall_clock(origin)
    counts_months = not any(step.parts[1:])
    if counts_months:
        guess = divided(minus(month_number(local), month_number(local_origin)), step.months)
    else:
        mean = step.length(digits) + step.months * _MEAN_MONTH_PAST_28_DAYS * 10**digits
        guess = divided(retype(minus(local, local_origin), INT64), min(mean, 2**63 - 1))
    count = minus(guess, cast(above(shifted_by(origin, step, guess), moment), INT64))
    if zone is None and counts_months:
        return count
    return plus(count, cast(at_most(shifted_by(origin, step, plus(guess, 1)), moment), INT64))


def truncated(moment: Value, every: Span) -> Value:
    """Down to a multiple of `every`, which is of one kind: months, weeks, days or less."""
    if every.negative or sum(map(bool, every.parts)) != 1:
        raise Refusal("a duration to truncate to is not positive, or mixes units")
    local = wall_clock(moment)
    if every.months:
        return stepped_to(moment, _month_multiple(local, literal(every.months, INT64)))
    length = every.length(unit_digits(moment.dtype))
    if not length:
        return moment
    start = _FIRST_MONDAY * day_length(moment) if every.weeks else 0
    return stepped_to(moment, plus(multiple_below(minus(local, start), length), start))


def truncated_to_each(moment: Value, every: VaryingSpan) -> Value:
    local = wall_clock(moment)
    day = day_length(moment)
    length = plus(times(plus(times(every.weeks, 7), every.days), day), every.units)
    start = times(_one_if(every.weeks), _FIRST_MONDAY * day)
    multiple = plus(multiple_below(minus(local, start), length), start)
    kinds = plus(_one_if(every.months), _one_if(every.weeks))
    kinds = plus(kinds, plus(_one_if(every.days), _one_if(every.units)))
    result = fill_null(_month_multiple(local, every.months), multiple)
    message = "a duration to truncate to is negative, or mixes months, weeks, days and less"
    # Polars has rules of its own for a duration of less than one unit.
    kinds = require(kinds, only_if(kinds, above(kinds, 0)), "unsupported", "a duration is zero")
    is_valid = equal(kinds, every.sign)
    return stepped_to(moment, require(kinds, only_if(result, is_valid), "compute", message))


def multiple_below(value: Value, step: Value | int) -> Value:
    step = literal(step, INT64) if isinstance(step, int) else step
    return call("multiple_below", value.dtype, value, step)


def month_number(local: Value) -> Value:
    """Months since January 1970."""
    return call("month_number", INT64, local, parameters=(unit_digits(local.dtype),))


def on_day(local: Value, months: Value, day: Value) -> Value:
    """The same time of day, on a day of that month number or else on its last."""
    digits = unit_digits(local.dtype)
    time = call("unit_remainder", INT64, local, parameters=(SECONDS_IN_DAY, digits))
    return plus(_midnight(local, months, day), time)


def _midnight(local: Value, months: Value, day: Value) -> Value:
    digits = unit_digits(local.dtype)
    return call("day_of_month_number", local.dtype, months, day, parameters=(digits,))


def _months_later(local: Value, months: Value) -> Value:
    day = call("day", INT64, call("wrap_integer", INT32, whole_days(local)))
    later = on_day(local, plus(month_number(local), months), day)
    message = "cannot advance a date by months: it is out of the supported range"
    kind = "compute" if POLARS_2 else "unsupported"  # Polars 1 does not always fail.
    return require(only_if(local, present(months)), later, kind, message)


def _month_multiple(local: Value, months: Value) -> Value:
    return _midnight(local, multiple_below(month_number(local), months), literal(1, INT64))


def _one_if(count: Value) -> Value:
    return cast(above(count, 0), INT64)
