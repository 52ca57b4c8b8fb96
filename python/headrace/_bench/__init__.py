"""The PDS-H benchmark: its data, its queries, and the timing of Headrace, Polars and the feed."""
