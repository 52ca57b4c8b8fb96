"""The queries, in plain Polars. Money is Decimal(15, 2), as the generator writes it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import polars as pl

Scan = Callable[[str], pl.LazyFrame]


@dataclass(frozen=True)
class Query:
    build: Callable[[Scan], pl.LazyFrame]
    tables: tuple[str, ...]
    unordered_keys: tuple[str, ...] = ()  # Set if the rows may come in any order.


def pricing_summary(scan: Scan) -> pl.LazyFrame:
    discounted_price = pl.col("l_extendedprice") * (1.0 - pl.col("l_discount"))
    return (
        scan("lineitem")
        .filter(pl.col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=pl.sum("l_quantity"),
            sum_base_price=pl.sum("l_extendedprice"),
            sum_disc_price=discounted_price.sum(),
            sum_charge=(discounted_price * (1.0 + pl.col("l_tax"))).sum(),
            avg_qty=pl.mean("l_quantity"),
            avg_price=pl.mean("l_extendedprice"),
            avg_disc=pl.mean("l_discount"),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


def revenue_change(scan: Scan) -> pl.LazyFrame:
    return (
        scan("lineitem")
        .filter(pl.col("l_shipdate").is_between(date(1994, 1, 1), date(1995, 1, 1), closed="left"))
        .filter(pl.col("l_discount").is_between(0.05, 0.07))
        .filter(pl.col("l_quantity") < 24)
        .with_columns(revenue=pl.col("l_extendedprice") * pl.col("l_discount"))
        .select(pl.sum("revenue"))
    )


def amount_by_customer(scan: Scan) -> pl.LazyFrame:
    return scan("sales").group_by("customer_id").agg(pl.col("amount").sum())


QUERIES = {
    "1": Query(pricing_summary, ("lineitem",)),
    "6": Query(revenue_change, ("lineitem",)),
    "customers": Query(amount_by_customer, ("sales",), unordered_keys=("customer_id",)),
}
