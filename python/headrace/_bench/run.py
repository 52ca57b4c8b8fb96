"""The benchmark's steps. Each saves what it finds, so they can run apart and resume."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from headrace._bench.cases import LIMITED, PEERS, WARM, Case, Settings
from headrace._bench.check import FLOAT_SUMS, ROUNDED_PRODUCTS, find_fault, with_polars_types
from headrace._bench.queries import Query
from headrace._bench.store import Record
from headrace._bench.worker import Task, run_tasks

# Results are compared in the summary, which always ends a run. So Headrace need not wait for peers.
STEPS = ("generate", "headrace", "peers", "summary")


def run(settings: Settings) -> Record:
    with _exclusive(settings.root):
        cases = settings.cases()
        if "generate" in settings.steps:
            for codec in settings.codecs:
                settings.tables(codec).make(t for case in cases for t in case.query.tables)
        if "headrace" in settings.steps:
            _time(settings, "headrace", cases, keep=settings.resume)
            if settings.device_memory_limit:
                _time(settings, LIMITED, cases, keep=settings.resume)
            if settings.warm:
                _time(settings, WARM, cases, keep=settings.resume)
        if "peers" in settings.steps:
            for peer in settings.peers:
                _time(settings, peer, cases, keep=True)
        return {
            "suite": settings.suite,
            "scale_factor": settings.scale_factor,
            "money": settings.money,
            "polars_version": pl.__version__,
            "polars_threads": pl.thread_pool_size(),
            "chunk_size": settings.options.chunk_size,
            "device_memory_limit": settings.device_memory_limit,
            "warm": settings.warm,
            "results": [_checked_figures(settings, case) for case in cases],
        }


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RuntimeError(f"another benchmark is using {folder}") from None
        yield


def _time(settings: Settings, engine: str, cases: list[Case], *, keep: bool) -> None:
    from tqdm import tqdm

    cases = [case for case in cases if not (keep and "best_seconds" in case.figures(engine))]
    for case in cases:
        for table in case.query.tables:
            if not case.tables.is_made(table):
                raise RuntimeError(
                    f"{table} ({case.tables.name}) is missing or damaged; run the generate step"
                )
    for case in cases:
        case.forget(engine)
    tasks = [Task(case) for case in cases]
    if engine in ("headrace", WARM):
        tasks += [Task(case, is_later_runs=True) for case in cases]

    # With disable=None there is no bar unless stderr is a terminal.
    with tqdm(total=len(tasks), disable=None, leave=False, unit="task") as progress:

        def show(task: Task) -> None:
            progress.set_description(f"{engine}, query {task.case.name} ({task.case.codec})")
            progress.update()

        run_tasks(settings, engine, tasks, show)


def _checked_figures(settings: Settings, case: Case) -> Record:
    """An engine whose result was compared has a "check", which is "ok" or says what is wrong."""
    saved = {engine: case.figures(engine) for engine in (*PEERS, "headrace", LIMITED, WARM)}
    answer, in_sql = case.result("polars"), case.result("duckdb")
    db = case.tables.database()
    for engine in ("headrace", LIMITED, WARM):
        if answer is not None and (ours := case.result(engine)) is not None:
            saved[engine]["check"] = case.find_fault(ours, answer) or "ok"
    # The SQL of PDS-DS gives other names and types, and so is only timed.
    if answer is not None and in_sql is not None and isinstance(case.query, Query):
        tolerance = ROUNDED_PRODUCTS if settings.money == "decimal" else FLOAT_SUMS
        fault = find_fault(case.query, db, with_polars_types(in_sql, answer), answer, tolerance)
        saved["duckdb"]["check"] = fault or "ok"
    figures = {engine: record for engine, record in saved.items() if record}
    return {"query": case.name, "codec": case.codec, **figures}
