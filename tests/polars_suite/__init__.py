"""Runs Polars' own unit tests on Headrace: `scripts/polars-suite CHECKOUT`."""
