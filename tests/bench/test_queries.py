"""All 22 queries: SQL vouches for how we wrote them in Polars, and Polars for Headrace."""

import pytest

from headrace import StreamingOptions
from headrace._bench.cases import Case, Settings
from headrace._bench.check import FLOAT_SUMS, ROUNDED_PRODUCTS, find_fault, with_polars_types
from headrace._bench.data import MONEY
from headrace._bench.measure import measure_duckdb
from headrace._bench.queries import PDSH
from support.engines import DEVICE

SCALE_FACTOR = 0.025  # At most small scales, some query has no rows.


@pytest.fixture(scope="module")
def make_case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pdsh")

    def make(name, money):
        unused = {"queries": [], "codecs": [], "steps": [], "peers": [], "runs": 1, "peer_runs": 1}
        unused |= {"timeout": None, "resume": False, "options": StreamingOptions()}
        settings = Settings(folder, SCALE_FACTOR, money, device=DEVICE, **unused)
        settings.tables("snappy").make(table for query in PDSH.values() for table in query.tables)
        case = Case(settings, "snappy", name)
        answer = case.build().collect(engine="streaming")
        assert answer.height > 0 and answer.row(0) != (0,)
        return case, answer

    return make


@pytest.mark.parametrize("money", MONEY)
@pytest.mark.parametrize("name", PDSH)
def test_duckdb_agrees_with_polars(make_case, name, money):
    case, answer = make_case(name, money)
    result = with_polars_types(measure_duckdb(case, runs=1)[0], answer)
    tolerance = ROUNDED_PRODUCTS if money == "decimal" else FLOAT_SUMS
    assert find_fault(case.query, case.tables.database(), result, answer, tolerance) is None


@pytest.mark.parametrize("money", MONEY)
@pytest.mark.parametrize("name", PDSH)
def test_headrace_agrees_with_polars(make_case, engine, name, money):
    case, answer = make_case(name, money)
    result = case.build().collect(engine=engine)
    assert not engine.last_report.fallbacks
    assert find_fault(case.query, case.tables.database(), result, answer) is None
