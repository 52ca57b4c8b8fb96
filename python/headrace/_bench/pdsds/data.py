"""The PDS-DS tables."""

from __future__ import annotations

import polars as pl

from headrace._bench.data import Tables, write_with_pyarrow

TABLES = (
    *("store_sales", "catalog_sales", "web_sales", "inventory"),
    *("store_returns", "catalog_returns", "web_returns"),
    *("customer", "customer_address", "customer_demographics", "household_demographics"),
    *("call_center", "catalog_page", "date_dim", "income_band", "item", "promotion", "reason"),
    *("ship_mode", "store", "time_dim", "warehouse", "web_page", "web_site"),
)
_PARTS = {
    "store_sales": 0.7,
    "catalog_sales": 0.7,
    "web_sales": 0.35,
    "store_returns": 0.1,
    "catalog_returns": 0.1,
    "inventory": 0.1,
}
# The generator writes these as Int32. Queries 14 and 67 stack them on Int64, which Polars refuses.
_WIDENED = {
    "item": ["i_brand_id", "i_class_id", "i_category_id"],
    "date_dim": ["d_year", "d_qoy", "d_moy"],
}


class PdsdsTables(Tables):
    GENERATOR = ("tpcgen-cli", "tpcds")
    PARTS = _PARTS

    def _amend(self, table: str) -> None:
        for path in self.files(table) if table in _WIDENED else ():
            rows = pl.read_parquet(path.read_bytes()).cast(dict.fromkeys(_WIDENED[table], pl.Int64))
            write_with_pyarrow(rows.to_arrow(), path)
