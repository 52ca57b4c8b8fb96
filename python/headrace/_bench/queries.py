"""The list of queries, with what it takes to compare their results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from headrace._bench import polars_queries as q
from headrace._bench.database import Database


@dataclass(frozen=True)
class Query:
    """A result with several right orders states its `keys`, and its `order` if it is sorted."""

    all_rows: Callable[[Database], pl.LazyFrame]
    order: tuple[str, ...] = ()  # A minus sign before a name means descending.
    keys: tuple[str, ...] = ()  # Columns that tell the rows apart.
    limit: int | None = None

    def build(self, db: Database) -> pl.LazyFrame:
        rows = self.all_rows(db)
        return rows if self.limit is None else rows.head(self.limit)

    @property
    def tables(self) -> list[str]:
        scanned: dict[str, pl.LazyFrame] = {}
        self.build(Database(lambda table: scanned.setdefault(table, pl.LazyFrame()), 1.0))
        return list(scanned)


PDSH = {
    "1": Query(q.pricing_summary),
    "2": Query(q.minimum_cost_supplier, limit=100),
    "3": Query(q.shipping_priority, ("-revenue", "o_orderdate"), ("l_orderkey",), limit=10),
    "4": Query(q.order_priority_checking),
    "5": Query(q.local_supplier_volume, ("-revenue",), ("n_name",)),
    "6": Query(q.revenue_change),
    "7": Query(q.volume_shipping),
    "8": Query(q.national_market_share),
    "9": Query(q.product_type_profit),
    "10": Query(q.returned_items, ("-revenue",), ("c_custkey",), limit=20),
    "11": Query(q.important_stock, ("-value",), ("ps_partkey",)),
    "12": Query(q.shipping_modes),
    "13": Query(q.customer_distribution),
    "14": Query(q.promotion_effect),
    "15": Query(q.top_supplier),
    "16": Query(q.parts_supplier_relationship),
    "17": Query(q.small_quantity_revenue),
    "18": Query(
        q.large_volume_customers, ("-o_totalprice", "o_orderdate"), ("o_orderkey",), limit=100
    ),
    "19": Query(q.discounted_revenue),
    "20": Query(q.potential_part_promotion),
    "21": Query(q.suppliers_who_kept_orders_waiting, limit=100),
    "22": Query(q.global_sales_opportunity),
}
QUERIES = PDSH | {"customers": Query(q.amount_by_customer, keys=("customer_id",))}
