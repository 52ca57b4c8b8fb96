"""Fixtures for every Python test. HEADRACE_TEST_DEVICE=gpu moves them all to the GPU."""

import pytest

pytest.register_assert_rewrite("support")

from support.engines import DEVICE, make_engine  # noqa: E402


def pytest_report_header():
    import polars

    return f"headrace device: {DEVICE}, polars: {polars.__version__}"


@pytest.fixture
def device():
    return DEVICE


@pytest.fixture
def engine():
    """An engine that raises where it would fall back."""
    return make_engine()
