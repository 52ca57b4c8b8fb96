"""The resources of `headrace.mr`, alone and under an engine."""

import csv
import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import headrace as hr
from headrace import mr
from support.engines import DEVICE, MANAGED

Cuda, Pool, Managed = mr.CudaMemoryResource, mr.PoolMemoryResource, mr.ManagedMemoryResource
managed = pytest.mark.skipif(not MANAGED, reason="set HEADRACE_TEST_MANAGED=1")


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: mr.CudaAsyncMemoryResource("1MiB", "8MiB"), id="async"),
        pytest.param(lambda: Pool(upstream_mr=mr.CudaAsyncMemoryResource()), id="pool of async"),
        pytest.param(lambda: mr.PrefetchResourceAdaptor(Pool(Cuda())), id="nothing to prefetch"),
        pytest.param(lambda: Managed(prefer_device=True), id="managed", marks=managed),
        pytest.param(
            lambda: mr.PrefetchResourceAdaptor(Pool(Managed())), id="prefetching", marks=managed
        ),
    ],
)
def test_a_query_allocates_through_its_resource_and_frees_all(make_engine, totals, make):
    def peaks_agree():
        tracked = mr.TrackingResourceAdaptor(make())
        counted = mr.StatisticsResourceAdaptor(tracked)
        engine = make_engine(counted)
        assert_frame_equal(totals.collect(engine=engine), totals.collect())
        counts = counted.allocation_counts
        assert counts.total_count > counts.peak_count > counts.current_count == 0
        assert tracked.get_outstanding_allocations_str() == ""
        padding = 256 * counts.peak_count
        return abs(counts.peak_bytes - engine.last_report.peak_device_bytes) <= padding

    # The two count a moment apart, in which another thread now and then allocates or frees.
    assert any(peaks_agree() for _ in range(3))


def test_pushed_counters_start_afresh_and_add_up():
    counted = mr.StatisticsResourceAdaptor(Cuda())
    assert counted.push_counters() == (0, 0, 0, 0, 0, 0)
    first = counted.allocate(100, device=DEVICE)
    assert counted.push_counters() == (100, 1, 100, 1, 100, 1)
    counted.deallocate(counted.allocate(30, device=DEVICE), 30)
    counted.deallocate(first, 100)
    assert counted.pop_counters() == (-100, -1, 30, 1, 30, 1)
    assert counted.pop_counters() == counted.allocation_counts == (0, 0, 130, 2, 130, 2)
    with pytest.raises(IndexError, match="pushed"):
        counted.pop_counters()


def test_tracking_lists_what_is_not_freed():
    tracked = mr.TrackingResourceAdaptor(Pool(mr.PinnedHostMemoryResource()), capture_stacks=True)
    address = tracked.allocate(1000, device=DEVICE)
    first, *stack = tracked.get_outstanding_allocations_str().splitlines()
    assert (first, tracked.get_allocated_bytes()) == (f"{address:#x}: 1000 B", 1000)
    assert any("_core" in frame for frame in stack)
    with pytest.raises(ValueError, match="no allocation of 999 bytes"):
        tracked.deallocate(address, 999)
    tracked.deallocate(address, 1000)
    assert tracked.get_allocated_bytes() == 0


def test_a_limit_refuses_and_the_log_says_so(tmp_path):
    limited = mr.LimitingResourceAdaptor(Cuda(), "1KiB")
    logged = mr.LoggingResourceAdaptor(limited, tmp_path / "log.csv")
    address = logged.allocate(700, device=DEVICE)
    assert (limited.get_allocated_bytes(), limited.get_allocation_limit()) == (768, 1024)
    with pytest.raises(MemoryError, match=r"allocation_limit of 1024$"):
        logged.allocate(257, device=DEVICE)
    logged.deallocate(address, 700)
    logged.flush()
    with open(logged.get_file_name()) as log:
        assert [(x["Action"], int(x["Pointer"], 16), x["Size"]) for x in csv.DictReader(log)] == [
            ("allocate", address, "700"),
            ("allocate failure", 0, "257"),
            ("free", address, "700"),
        ]
    with pytest.raises(OSError, match="allocation log"):
        mr.LoggingResourceAdaptor(Cuda(), tmp_path / "no" / "log").allocate(1, device=DEVICE)


def test_a_callback_makes_room_while_other_threads_use_python_and_the_pool(make_engine, totals):
    room = 64 << 20
    limited = mr.LimitingResourceAdaptor(Cuda(), room)
    hoard = [limited.allocate(room, device=DEVICE)]

    def make_room(nbytes):
        pool.release()
        limited.deallocate(hoard.pop(), room)
        return True

    pool = Pool(mr.FailureCallbackResourceAdaptor(limited, make_room))
    with ThreadPoolExecutor(2) as threads:
        results = [threads.submit(totals.collect, engine=make_engine(pool)) for _ in range(2)]
        while not results[0].done():
            assert pool.pool_size() <= room
    for result in results:
        assert_frame_equal(result.result(), totals.collect())
    assert hoard == []


@pytest.mark.parametrize(
    ("callback", "message"),
    [
        (lambda nbytes: False, "allocation_limit"),
        (lambda nbytes: True, "1000 retries"),
        (lambda nbytes: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_callback_that_does_not_help_fails_the_query(make_engine, totals, callback, message):
    resource = mr.FailureCallbackResourceAdaptor(mr.LimitingResourceAdaptor(Cuda(), 0), callback)
    with pytest.raises(MemoryError, match=message):
        totals.collect(engine=make_engine(resource))


def test_a_limit_beneath_a_pool_is_not_taken_for_a_full_device(make_engine, totals):
    resource = Pool(mr.LimitingResourceAdaptor(Cuda(), 0))
    with pytest.raises(MemoryError, match="allocation_limit of 0"):
        totals.collect(engine=make_engine(resource, fallback_mode="silent"))


def test_a_callback_may_belong_to_the_owner_of_its_resource():
    class Owner:
        def __init__(self):
            self.resource = mr.FailureCallbackResourceAdaptor(Cuda(), lambda nbytes: not self)
            self.resource.deallocate(self.resource.allocate(1, device=DEVICE), 1)

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None


def test_a_pool_keeps_its_memory_but_not_above_the_next_limit(make_engine, totals):
    limit = 16 << 20
    pool = Pool(Cuda(), initial_pool_size=4 * limit)
    totals.collect(engine=make_engine(pool))
    assert pool.pool_size() >= 4 * limit
    totals.collect(engine=make_engine(pool, device_memory_limit=limit))
    assert 0 < pool.pool_size() <= limit
    pool.release()
    assert pool.pool_size() == 0


@pytest.mark.skipif(DEVICE != "host", reason="other processes share a GPU's figure")
def test_the_driver_sees_no_more_than_the_limit(make_engine, ticks_file):
    limit = 8 << 20
    query = pl.scan_parquet(ticks_file).select(pl.sum("tick"))
    gc.collect()
    mr.release_default_pool(DEVICE)
    free, _ = mr.available_device_memory(DEVICE)
    pl.scan_parquet(ticks_file).sort("tick").collect(engine=make_engine(chunk_size="2MiB"))
    assert free - mr.available_device_memory(DEVICE)[0] > limit
    query.collect(engine=make_engine(device_memory_limit=limit))
    assert 0 < free - mr.available_device_memory(DEVICE)[0] <= limit


@pytest.mark.parametrize(
    ("make", "error", "name"),
    [
        (lambda: hr.Engine(memory_resource=Pool(mr.PinnedHostMemoryResource())), ValueError, "dev"),
        (lambda: Pool(Cuda(), upstream_mr=Cuda()), TypeError, "upstream_mr"),
        (lambda: mr.StatisticsResourceAdaptor("cuda"), TypeError, "upstream"),
        (lambda: mr.LimitingResourceAdaptor(Cuda(), "5%"), ValueError, "allocation_limit"),
        (lambda: mr.LoggingResourceAdaptor(Cuda(), None), TypeError, "log_file_name"),
        (lambda: mr.FailureCallbackResourceAdaptor(Cuda(), True), TypeError, "callback"),
        (lambda: mr.CudaAsyncMemoryResource(release_threshold=-1), ValueError, "release_threshold"),
        (lambda: Cuda().allocate(-1, device=DEVICE), ValueError, "nbytes"),
        (lambda: Pool(Cuda()).allocate(2**62, device=DEVICE), MemoryError, "cannot find"),
    ],
)
def test_bad_arguments_are_named(make, error, name):
    with pytest.raises(error, match=name):
        make()


@pytest.mark.skipif(DEVICE != "host", reason="only the host device has a modelled card")
def test_the_cache_leaves_a_card_that_others_fill(start_program, tmp_path):
    out, errors = start_program("crowded_card.py", tmp_path / "a.parquet").communicate(timeout=600)
    assert errors == ""
    held, freed, reserved = map(int, out.split())
    assert freed >= held > reserved == 0


@pytest.mark.skipif(DEVICE != "host", reason="only the host device has a modelled card")
def test_only_managed_memory_holds_three_times_the_card(start_program):
    out, errors = start_program("small_card.py").communicate(timeout=600)
    assert errors == ""
    outcomes = json.loads(out)
    assert {outcome["reserved_bytes"] for outcome in outcomes.values()} == {0}
    for name in ("cuda", "pool"):
        assert "ran out before device_memory_limit" in outcomes.pop(name)["result"]
    for outcome in outcomes.values():
        assert outcome["result"] == "right"
        assert outcome["peak_bytes"] >= 96 << 20
        assert min(outcome["prefetch_calls"], outcome["evicted_pages"]) > 0
    assert 10 * outcomes["prefetching pool"]["faults"] <= outcomes["prefetches ignored"]["faults"]
