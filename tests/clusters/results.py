"""Checks that an engine's results are Polars', and that its report covers all ranks."""

import json
import os
from contextlib import chdir
from pathlib import Path

import polars as pl

from clusters.cluster import large, sales, sales_file, totals
from headrace._bench import check
from headrace._bench.database import Database
from headrace._bench.queries import PDSH
from random_plans import verdict
from random_plans.builder import Builder
from support.engines import CONFIGURATIONS


def pdsh(cluster, folder, *names):
    database = Database(lambda table: pl.scan_parquet(f"{folder}/{table}.parquet"), 0.01)
    for name in names:
        query = PDSH[name].build(database)
        result = cluster.collect(query)
        fault = check.find_fault(PDSH[name], database, result, query.collect())
        assert fault is None, f"query {name}: {fault}"
        assert (cluster.report.bytes_shuffled > 0) == (cluster.ranks > 1)


def random_plans(cluster, first, end):
    for seed in range(int(first), int(end)):
        os.mkdir(f"plan-{seed}")
        with chdir(f"plan-{seed}"):
            builder = Builder(seed, Path(f"../plan-{seed}"))
            root = builder.build()
            configuration = builder.rng.choice(list(CONFIGURATIONS))
            cluster.configure(**CONFIGURATIONS[configuration])
            expected = verdict._outcome(root, "in-memory")
            actual = verdict._outcome(root, cluster.engine)
            if isinstance(actual, pl.DataFrame):
                actual = cluster.whole(actual)
            fault = verdict.find_fault(actual, expected, root.ordered)
            is_excused = fault is None or verdict._polars_contradicts_itself(root, actual, expected)
            assert is_excused, "\n".join([f"seed {seed}, {configuration}", *root.lines, fault])


def ranks_without_data(cluster):
    one_row_group = sales_file(row_group_size=12_000)
    for rows in (one_row_group, sales(1), sales(0)):
        cluster.assert_matches(large(rows))
        cluster.assert_matches(totals(rows))
    cluster.assert_matches(sales().lazy().select(pl.len()))


def spilling(cluster):
    cluster.configure(**CONFIGURATIONS["spilling"])
    cluster.assert_matches(sales_file(rows=3000, row_group_size=500).sort("amount", "sale"))
    assert cluster.report.spilled_host_bytes > 0


def report(cluster):
    rows = sales()
    cluster.assert_matches(large(rows))
    assert (cluster.report.ranks, cluster.report.bytes_shuffled) == (cluster.ranks, 0)
    assert cluster.report.operators[0].rows_out == rows.height
    assert cluster.report.skew < 1.1

    cluster.assert_matches(large(sales_file(row_group_size=12_000)))
    assert cluster.report.skew == cluster.report.operators[0].skew == cluster.ranks

    with cluster.engine.trace("trace.json"):
        cluster.assert_matches(totals(rows))
    last = f"rank {cluster.ranks - 1}"
    assert any(
        last in str(event) for event in json.loads(Path("trace.json").read_text())["traceEvents"]
    )
    if cluster.ranks > 1:
        assert cluster.report.bytes_shuffled > 0
        assert all(
            word in str(cluster.report)
            for word in ("shuffled", "skew", "UCX" if cluster.kind != "mpi" else "MPI")
        )


def shared_budget(cluster):
    cluster.configure(device_memory_limit=(1 << 20) * cluster.ranks - 1)
    try:
        cluster.collect(totals(sales()))
    except MemoryError as error:
        assert "below the minimum" in str(error)
    else:
        raise AssertionError("each rank has the whole limit")
