"""Times an engine in a child process, so that a query that kills it loses no other's figures."""

from __future__ import annotations

import contextlib
import multiprocessing
import signal
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from polars.exceptions import PanicException

from headrace import UnsupportedError
from headrace._bench.cases import LIMITED, WARM, Case, Settings
from headrace._bench.limited import LimitedTimer
from headrace._bench.measure import HeadraceTimer, measure_duckdb, measure_polars
from headrace._bench.warm import WarmTimer

_Timer = HeadraceTimer | LimitedTimer | WarmTimer


@dataclass(frozen=True)
class Task:
    case: Case
    is_later_runs: bool = False


def run_tasks(
    settings: Settings, engine: str, tasks: list[Task], on_start: Callable[[Task], None]
) -> None:
    """One process runs them all. If it ends early, another takes over from the next task."""
    context = multiprocessing.get_context("spawn")
    while tasks:
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(settings, engine, tasks, sender))
        child.start()
        sender.close()
        started = 0
        try:
            with receiver, contextlib.suppress(EOFError):
                while True:
                    if reason := receiver.recv():
                        raise RuntimeError(reason)
                    on_start(tasks[started])
                    started += 1
            child.join()
        finally:
            child.kill()
            child.join()
        if not started:
            raise RuntimeError(f"{engine} did not start: {_ending(child.exitcode)}")
        if child.exitcode != 0:
            tasks[started - 1].case.save(engine, {"error": _ending(child.exitcode)})
        tasks = tasks[started:]


def _ending(exit_code: int | None) -> str:
    if exit_code == -signal.SIGALRM:
        return "it ran past the timeout"
    if exit_code == -signal.SIGKILL:
        return "its process was killed, probably for want of memory"
    return f"its process ended with status {exit_code}"


def _serve(settings: Settings, engine: str, tasks: list[Task], parent: Connection) -> None:
    """Sends None as each task starts, or else the reason why none can."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends this process.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # Short of memory, spare the parent.
    try:
        timer = _timer(settings, engine)
    except (MemoryError, RuntimeError) as error:
        parent.send(str(error) or repr(error))
        return
    for task in tasks:
        parent.send(None)
        signal.alarm(settings.timeout or 0)
        try:
            _run(settings, engine, task, timer)
        except UnsupportedError as error:
            task.case.save(engine, {"error": str(error), "fell_back": True})
        except (Exception, PanicException) as error:
            task.case.save(engine, {"error": f"{type(error).__name__}: {error}"})
            return  # The fault may have spoiled the device's context.
        finally:
            signal.alarm(0)


def _timer(settings: Settings, engine: str) -> _Timer | None:
    if engine == WARM:
        return WarmTimer(settings.device, settings.options)
    if engine == LIMITED and settings.device_memory_limit:
        return LimitedTimer(settings.device, settings.options, settings.device_memory_limit)
    return HeadraceTimer(settings.device, settings.options) if engine == "headrace" else None


def _run(settings: Settings, engine: str, task: Task, timer: _Timer | None) -> None:
    case = task.case
    if timer is None:
        measure = measure_polars if engine == "polars" else measure_duckdb
        result, figures = measure(case, settings.peer_runs)
        case.save(engine, figures, result)
    elif isinstance(timer, LimitedTimer):
        rows, figures = timer.measure(case, settings.runs)
        case.save(engine, figures, rows)
    elif not task.is_later_runs:
        result, figures = timer.first_run(case)
        case.save(engine, figures, result)
    elif (first := case.result(engine)) is not None:
        case.save(engine, timer.later_runs(case, settings.runs, first, case.figures(engine)))
