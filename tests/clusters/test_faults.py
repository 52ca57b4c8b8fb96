import re
import sys
import time

import pytest

from clusters.launch import SPMD, WHOLE, run_checks, run_isolated

pytestmark = pytest.mark.timeout(900)


@pytest.mark.parametrize("kind", ["ray", "dask"] if WHOLE else ["ray"])
def test_lost_ranks_are_replaced_once(kind):
    checks = ["faults.killed_once", "faults.killed_in_a_stream"]
    if WHOLE:
        checks += ["faults.recovers", "faults.frozen_once", "faults.killed_twice"]
    run_checks(kind, 2, *checks, "faults.leaves_nothing")


@pytest.mark.parametrize("kind", ["ray", "dask"] if WHOLE else ["dask"])
def test_the_users_cluster_outlives_the_engine(kind):
    run_checks(kind, 0, f"faults.joins_{kind}")


@pytest.mark.parametrize("kind", SPMD if WHOLE else ["mpi"])
def test_a_killed_rank_ends_an_spmd_job(kind):
    status, output = run_checks(kind, 2, "spmd.rank_is_killed", succeeds=False)
    assert status != 0 and "result:" not in output
    assert time.monotonic() - float(re.search(r"killed at ([\d.]+)", output)[1]) < 30


@pytest.mark.parametrize("what", ["between", "all"] if WHOLE else ["between"])
def test_a_cut_link_ends_a_query_under_dask(what):
    run_checks("dask", 0, f"links.cut_under_dask:{what}")


@pytest.mark.skipif(not WHOLE, reason="Dask's stands in for it")
@pytest.mark.parametrize("kind", SPMD)
def test_a_cut_link_ends_a_query_under_spmd(kind):
    status, output = run_isolated(kind, [sys.executable, "-m", "clusters.links", kind])
    assert status == 0 and "passed links.cut_under_spmd" in output
