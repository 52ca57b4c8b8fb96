"""Seeded random plans and data, with Polars as their oracle.

    python tests/random_plans/run.py --seeds 0:10000 --jobs 8
    python tests/random_plans/run.py --seeds 1234    # One plan, shown in full.

A new operation is one function in `operations.py` or beside it. A new expression joins a list
in `themes.py`, and a new engine configuration joins `support.engines.CONFIGURATIONS`.
"""
