"""Parquet files in S3 and behind HTTP. Only this package ever holds their credentials."""
