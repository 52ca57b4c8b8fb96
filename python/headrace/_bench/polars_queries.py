"""The queries in plain Polars, from TPC-H's definitions with its validation parameters.

Money may be Decimal or Float64. A query's limit on its rows is in `queries.py`.
"""

from __future__ import annotations

from datetime import date

import polars as pl

from headrace._bench.database import Database

_REVENUE = pl.col("l_extendedprice") * (1 - pl.col("l_discount"))
_IS_LATE = pl.col("l_receiptdate") > pl.col("l_commitdate")


def _during(column: str, start: date, end: date) -> pl.Expr:
    return pl.col(column).is_between(start, end, closed="left")


def _nations_in(db: Database, region: str) -> pl.LazyFrame:
    regions = db.scan("region").filter(pl.col("r_name") == region)
    return db.scan("nation").join(regions, left_on="n_regionkey", right_on="r_regionkey")


def _suppliers_in(db: Database, nation: str) -> pl.LazyFrame:
    nations = db.scan("nation").filter(pl.col("n_name") == nation)
    return db.scan("supplier").join(nations, left_on="s_nationkey", right_on="n_nationkey")


def pricing_summary(db: Database) -> pl.LazyFrame:
    discounted_price = pl.col("l_extendedprice") * (1.0 - pl.col("l_discount"))
    return (
        db.scan("lineitem")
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


def minimum_cost_supplier(db: Database) -> pl.LazyFrame:
    suppliers = db.scan("supplier").join(
        _nations_in(db, "EUROPE"), left_on="s_nationkey", right_on="n_nationkey"
    )
    offers = (
        db.scan("part")
        .filter(pl.col("p_size") == 15, pl.col("p_type").str.ends_with("BRASS"))
        .join(db.scan("partsupp"), left_on="p_partkey", right_on="ps_partkey")
        .join(suppliers, left_on="ps_suppkey", right_on="s_suppkey")
    )
    cheapest = offers.group_by("p_partkey").agg(pl.min("ps_supplycost"))
    return (
        offers.join(cheapest, on=["p_partkey", "ps_supplycost"])
        .select(
            "s_acctbal",
            "s_name",
            "n_name",
            "p_partkey",
            "p_mfgr",
            "s_address",
            "s_phone",
            "s_comment",
        )
        .sort("s_acctbal", "n_name", "s_name", "p_partkey", descending=[True, False, False, False])
    )


def shipping_priority(db: Database) -> pl.LazyFrame:
    day = date(1995, 3, 15)
    return (
        db.scan("customer")
        .filter(pl.col("c_mktsegment") == "BUILDING")
        .join(db.scan("orders"), left_on="c_custkey", right_on="o_custkey")
        .join(db.scan("lineitem"), left_on="o_orderkey", right_on="l_orderkey")
        .filter(pl.col("o_orderdate") < day, pl.col("l_shipdate") > day)
        .group_by("o_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=_REVENUE.sum())
        .select(
            pl.col("o_orderkey").alias("l_orderkey"), "revenue", "o_orderdate", "o_shippriority"
        )
        .sort("revenue", "o_orderdate", descending=[True, False])
    )


def order_priority_checking(db: Database) -> pl.LazyFrame:
    late = db.scan("lineitem").filter(_IS_LATE)
    return (
        db.scan("orders")
        .filter(_during("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
        .join(late, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .group_by("o_orderpriority")
        .agg(order_count=pl.len())
        .sort("o_orderpriority")
    )


def local_supplier_volume(db: Database) -> pl.LazyFrame:
    return (
        _nations_in(db, "ASIA")
        .join(db.scan("customer"), left_on="n_nationkey", right_on="c_nationkey")
        .join(db.scan("orders"), left_on="c_custkey", right_on="o_custkey")
        .filter(_during("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
        .join(db.scan("lineitem"), left_on="o_orderkey", right_on="l_orderkey")
        .join(
            db.scan("supplier"),
            left_on=["l_suppkey", "n_nationkey"],
            right_on=["s_suppkey", "s_nationkey"],
        )
        .group_by("n_name")
        .agg(revenue=_REVENUE.sum())
        .sort("revenue", descending=True)
    )


def revenue_change(db: Database) -> pl.LazyFrame:
    return (
        db.scan("lineitem")
        .filter(pl.col("l_shipdate").is_between(date(1994, 1, 1), date(1995, 1, 1), closed="left"))
        .filter(pl.col("l_discount").is_between(0.05, 0.07))
        .filter(pl.col("l_quantity") < 24)
        .with_columns(revenue=pl.col("l_extendedprice") * pl.col("l_discount"))
        .select(pl.sum("revenue"))
    )


def volume_shipping(db: Database) -> pl.LazyFrame:
    nations = db.scan("nation").filter(pl.col("n_name").is_in(["FRANCE", "GERMANY"]))
    suppliers = (
        db.scan("supplier")
        .join(nations, left_on="s_nationkey", right_on="n_nationkey")
        .select("s_suppkey", supp_nation="n_name")
    )
    orders = (
        db.scan("customer")
        .join(nations, left_on="c_nationkey", right_on="n_nationkey")
        .join(db.scan("orders"), left_on="c_custkey", right_on="o_custkey")
        .select("o_orderkey", cust_nation="n_name")
    )
    return (
        db.scan("lineitem")
        .filter(pl.col("l_shipdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .join(suppliers, left_on="l_suppkey", right_on="s_suppkey")
        .join(orders, left_on="l_orderkey", right_on="o_orderkey")
        .filter(pl.col("supp_nation") != pl.col("cust_nation"))
        .group_by("supp_nation", "cust_nation", l_year=pl.col("l_shipdate").dt.year())
        .agg(revenue=_REVENUE.sum())
        .sort("supp_nation", "cust_nation", "l_year")
    )


def national_market_share(db: Database) -> pl.LazyFrame:
    customers = db.scan("customer").join(
        _nations_in(db, "AMERICA"), left_on="c_nationkey", right_on="n_nationkey", how="semi"
    )
    from_brazil = pl.when(pl.col("n_name") == "BRAZIL").then("volume").otherwise(0)
    return (
        db.scan("part")
        .filter(pl.col("p_type") == "ECONOMY ANODIZED STEEL")
        .join(db.scan("lineitem"), left_on="p_partkey", right_on="l_partkey")
        .join(db.scan("orders"), left_on="l_orderkey", right_on="o_orderkey")
        .filter(pl.col("o_orderdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .join(customers, left_on="o_custkey", right_on="c_custkey")
        .join(db.scan("supplier"), left_on="l_suppkey", right_on="s_suppkey")
        .join(db.scan("nation"), left_on="s_nationkey", right_on="n_nationkey")
        # A quotient of Decimals would keep only two places.
        .with_columns(volume=_REVENUE.cast(pl.Float64))
        .group_by(o_year=pl.col("o_orderdate").dt.year())
        .agg(mkt_share=from_brazil.sum() / pl.sum("volume"))
        .sort("o_year")
    )


def product_type_profit(db: Database) -> pl.LazyFrame:
    profit = _REVENUE - pl.col("ps_supplycost") * pl.col("l_quantity")
    return (
        db.scan("part")
        .filter(pl.col("p_name").str.contains("green"))
        .join(db.scan("partsupp"), left_on="p_partkey", right_on="ps_partkey")
        .join(db.scan("supplier"), left_on="ps_suppkey", right_on="s_suppkey")
        .join(db.scan("nation"), left_on="s_nationkey", right_on="n_nationkey")
        .join(
            db.scan("lineitem"),
            left_on=["p_partkey", "ps_suppkey"],
            right_on=["l_partkey", "l_suppkey"],
        )
        .join(db.scan("orders"), left_on="l_orderkey", right_on="o_orderkey")
        .group_by(nation="n_name", o_year=pl.col("o_orderdate").dt.year())
        .agg(sum_profit=profit.sum())
        .sort("nation", "o_year", descending=[False, True])
    )


def returned_items(db: Database) -> pl.LazyFrame:
    details = ["c_acctbal", "n_name", "c_address", "c_phone", "c_comment"]
    return (
        db.scan("customer")
        .join(db.scan("orders"), left_on="c_custkey", right_on="o_custkey")
        .filter(_during("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
        .join(db.scan("lineitem"), left_on="o_orderkey", right_on="l_orderkey")
        .filter(pl.col("l_returnflag") == "R")
        .join(db.scan("nation"), left_on="c_nationkey", right_on="n_nationkey")
        .group_by("c_custkey", "c_name", *details)
        .agg(revenue=_REVENUE.sum())
        .select("c_custkey", "c_name", "revenue", *details)
        .sort("revenue", descending=True)
    )


def important_stock(db: Database) -> pl.LazyFrame:
    # Polars 1 mistakes the type of a Decimal times an integer column, and panics when summing it.
    quantity = pl.col("ps_availqty").cast(pl.dtype_of("ps_supplycost"))
    stock = (
        db.scan("partsupp")
        .join(_suppliers_in(db, "GERMANY"), left_on="ps_suppkey", right_on="s_suppkey")
        .select("ps_partkey", value=pl.col("ps_supplycost") * quantity)
    )
    threshold = stock.select(threshold=pl.sum("value") * (0.0001 / db.scale_factor))
    return (
        stock.group_by("ps_partkey")
        .agg(pl.sum("value"))
        .join(threshold, how="cross")
        .filter(pl.col("value") > pl.col("threshold"))
        .select("ps_partkey", "value")
        .sort("value", descending=True)
    )


def shipping_modes(db: Database) -> pl.LazyFrame:
    is_high = pl.col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    return (
        db.scan("lineitem")
        .filter(
            pl.col("l_shipmode").is_in(["MAIL", "SHIP"]),
            _IS_LATE,
            pl.col("l_shipdate") < pl.col("l_commitdate"),
            _during("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)),
        )
        .join(db.scan("orders"), left_on="l_orderkey", right_on="o_orderkey")
        .group_by("l_shipmode")
        .agg(high_line_count=is_high.sum(), low_line_count=(~is_high).sum())
        .sort("l_shipmode")
    )


def customer_distribution(db: Database) -> pl.LazyFrame:
    orders = db.scan("orders").filter(~pl.col("o_comment").str.contains("special.*requests"))
    return (
        db.scan("customer")
        .join(orders, left_on="c_custkey", right_on="o_custkey", how="left")
        .group_by("c_custkey")
        .agg(c_count=pl.col("o_orderkey").count())
        .group_by("c_count")
        .agg(custdist=pl.len())
        .sort("custdist", "c_count", descending=True)
    )


def promotion_effect(db: Database) -> pl.LazyFrame:
    promoted = pl.when(pl.col("p_type").str.starts_with("PROMO")).then(_REVENUE).otherwise(0)
    return (
        db.scan("lineitem")
        .filter(_during("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
        .join(db.scan("part"), left_on="l_partkey", right_on="p_partkey")
        .select(promo_revenue=100.0 * promoted.sum() / _REVENUE.sum())
    )


def top_supplier(db: Database) -> pl.LazyFrame:
    revenue = (
        db.scan("lineitem")
        .filter(_during("l_shipdate", date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(total_revenue=_REVENUE.sum())
    )
    best = revenue.join(revenue.select(pl.max("total_revenue")), on="total_revenue")
    return (
        db.scan("supplier")
        .join(best, left_on="s_suppkey", right_on="l_suppkey")
        .select("s_suppkey", "s_name", "s_address", "s_phone", "total_revenue")
        .sort("s_suppkey")
    )


def parts_supplier_relationship(db: Database) -> pl.LazyFrame:
    criticised = db.scan("supplier").filter(
        pl.col("s_comment").str.contains("Customer.*Complaints")
    )
    return (
        db.scan("part")
        .filter(
            pl.col("p_brand") != "Brand#45",
            ~pl.col("p_type").str.starts_with("MEDIUM POLISHED"),
            pl.col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]),
        )
        .join(db.scan("partsupp"), left_on="p_partkey", right_on="ps_partkey")
        .join(criticised, left_on="ps_suppkey", right_on="s_suppkey", how="anti")
        .group_by("p_brand", "p_type", "p_size")
        .agg(supplier_cnt=pl.col("ps_suppkey").n_unique())
        .sort("supplier_cnt", "p_brand", "p_type", "p_size", descending=[True, False, False, False])
    )


def small_quantity_revenue(db: Database) -> pl.LazyFrame:
    lines = (
        db.scan("part")
        .filter(pl.col("p_brand") == "Brand#23", pl.col("p_container") == "MED BOX")
        .join(db.scan("lineitem"), left_on="p_partkey", right_on="l_partkey")
    )
    small = lines.group_by("p_partkey").agg(small_quantity=0.2 * pl.mean("l_quantity"))
    return (
        lines.join(small, on="p_partkey")
        .filter(pl.col("l_quantity") < pl.col("small_quantity"))
        .select(avg_yearly=pl.sum("l_extendedprice") / 7.0)
    )


def large_volume_customers(db: Database) -> pl.LazyFrame:
    large = (
        db.scan("lineitem")
        .group_by("l_orderkey")
        .agg(pl.sum("l_quantity"))
        .filter(pl.col("l_quantity") > 300)
    )
    return (
        db.scan("orders")
        .join(large, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .join(db.scan("customer"), left_on="o_custkey", right_on="c_custkey")
        .join(db.scan("lineitem"), left_on="o_orderkey", right_on="l_orderkey")
        .rename({"o_custkey": "c_custkey"})
        .group_by("c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice")
        .agg(sum_quantity=pl.sum("l_quantity"))
        .sort("o_totalprice", "o_orderdate", descending=[True, False])
    )


def discounted_revenue(db: Database) -> pl.LazyFrame:
    def is_kind(brand: str, containers: list[str], quantity: int, size: int) -> pl.Expr:
        return (
            (pl.col("p_brand") == brand)
            & pl.col("p_container").is_in(containers)
            & pl.col("l_quantity").is_between(quantity, quantity + 10)
            & pl.col("p_size").is_between(1, size)
        )

    return (
        db.scan("lineitem")
        .filter(
            pl.col("l_shipmode").is_in(["AIR", "AIR REG"]),
            pl.col("l_shipinstruct") == "DELIVER IN PERSON",
        )
        .join(db.scan("part"), left_on="l_partkey", right_on="p_partkey")
        .filter(
            is_kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
            | is_kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
            | is_kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
        )
        .select(revenue=_REVENUE.sum())
    )


def potential_part_promotion(db: Database) -> pl.LazyFrame:
    parts = db.scan("part").filter(pl.col("p_name").str.starts_with("forest"))
    shipped = (
        db.scan("lineitem")
        .filter(_during("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("l_partkey", "l_suppkey")
        .agg(half_quantity=0.5 * pl.sum("l_quantity"))
    )
    excess = (
        db.scan("partsupp")
        .join(parts, left_on="ps_partkey", right_on="p_partkey", how="semi")
        .join(shipped, left_on=["ps_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"])
        .filter(pl.col("ps_availqty") > pl.col("half_quantity"))
        .select("ps_suppkey")
        .unique()
    )
    return (
        _suppliers_in(db, "CANADA")
        .join(excess, left_on="s_suppkey", right_on="ps_suppkey")
        .select("s_name", "s_address")
        .sort("s_name")
    )


def suppliers_who_kept_orders_waiting(db: Database) -> pl.LazyFrame:
    finished = db.scan("orders").filter(pl.col("o_orderstatus") == "F")
    suspects = (
        db.scan("lineitem")
        .filter(_IS_LATE)
        .join(_suppliers_in(db, "SAUDI ARABIA"), left_on="l_suppkey", right_on="s_suppkey")
        .join(finished, left_on="l_orderkey", right_on="o_orderkey")
    )

    def orders_with_several_suppliers(lines: pl.LazyFrame) -> pl.LazyFrame:
        return (
            lines.join(suspects, on="l_orderkey", how="semi")
            .group_by("l_orderkey")
            .agg(suppliers=pl.col("l_suppkey").n_unique())
            .filter(pl.col("suppliers") > 1)
        )

    shared = orders_with_several_suppliers(db.scan("lineitem"))
    shared_blame = orders_with_several_suppliers(db.scan("lineitem").filter(_IS_LATE))
    return (
        suspects.join(shared, on="l_orderkey", how="semi")
        .join(shared_blame, on="l_orderkey", how="anti")
        .group_by("s_name")
        .agg(numwait=pl.len())
        .sort("numwait", "s_name", descending=[True, False])
    )


def global_sales_opportunity(db: Database) -> pl.LazyFrame:
    customers = (
        db.scan("customer")
        .select("c_custkey", "c_acctbal", cntrycode=pl.col("c_phone").str.slice(0, 2))
        .filter(pl.col("cntrycode").is_in(["13", "31", "23", "29", "30", "18", "17"]))
    )
    average = customers.filter(pl.col("c_acctbal") > 0).select(average=pl.mean("c_acctbal"))
    return (
        customers.join(average, how="cross")
        .filter(pl.col("c_acctbal") > pl.col("average"))
        .join(db.scan("orders"), left_on="c_custkey", right_on="o_custkey", how="anti")
        .group_by("cntrycode")
        .agg(numcust=pl.len(), totacctbal=pl.sum("c_acctbal"))
        .sort("cntrycode")
    )


def amount_by_customer(db: Database) -> pl.LazyFrame:
    return db.scan("sales").group_by("customer_id").agg(pl.col("amount").sum())
