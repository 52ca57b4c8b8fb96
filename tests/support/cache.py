"""Runs queries on an engine that outlives them."""

from support.differential import assert_same_frame


def run(query, engine, *, ordered=True, **options):
    """Checks the result against Polars', and returns the report."""
    assert_same_frame(query.collect(engine=engine, **options), query.collect(), ordered=ordered)
    return engine.last_report


def assert_warm(query, engine, *, ordered=True):
    report = run(query, engine, ordered=ordered)
    assert (report.bytes_read, report.bytes_to_device) == (0, 0)
    assert report.bytes_from_cache > 0
    return report
