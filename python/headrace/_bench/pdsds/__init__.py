"""PDS-DS: the 99 queries of the cudf-polars wheel, on data from tpcgen-cli."""
