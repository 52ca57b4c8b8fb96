import polars as pl
from common import make_engine, rows

engine = make_engine()
print(rows(1).head(30_000).select((pl.col("tick") * 3).sum()).collect(engine=engine).item())
assert not engine.last_report.fallbacks
