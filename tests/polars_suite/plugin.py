"""A pytest plugin that sends every LazyFrame that a test collects or sinks to Headrace.

Eager DataFrame methods stay in Polars, as they do for any engine.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import re
import signal
import sys
import warnings
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any
from unittest import mock

import polars as pl
import pytest
from polars.lazyframe.engine_config import _select_engine

import headrace as hr
from polars_suite.records import Record

COLLECTORS = [
    *((pl.LazyFrame, name) for name in ("collect", "collect_async", "execute")),
    *((pl, name) for name in ("collect_all", "collect_all_async")),
]
SINKS = [name for name in vars(pl.LazyFrame) if name.startswith("sink_")]
CPU_ENGINES = ("auto", "in-memory", "cpu", "streaming")
PATIENCE_SECONDS = 30  # A process that starts no test or query for so long is ended.

_CLOUD = re.compile(r"\b(s3a?|gs|gcs|az|azure|abfss?|adl|hf)://|storage_options|credential")
_WEB = re.compile(r"[\"'](https?|ftp)://")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("headrace").addoption
    add("--headrace-device", help="host or a GPU's ordinal; without it, Polars runs alone")
    add("--headrace-records", type=Path, required=True, help="the file to append outcomes to")
    add("--headrace-choice", type=Path, help='JSON with lists of tests: "only" and "except"')


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder(config), "headrace-recorder")
    _let_duckdb_give_frames()


def _let_duckdb_give_frames() -> None:
    """The SQL tests take DuckDB's answers with `pl()`, which DuckDB 2.0 lacks."""
    try:
        connection = importlib.import_module("duckdb").DuckDBPyConnection
    except ImportError:
        return

    def frame_of(result: Any) -> pl.DataFrame:
        with warnings.catch_warnings(action="ignore"):
            return pl.DataFrame(result.to_arrow_table())

    if not hasattr(connection, "pl"):
        connection.pl = frame_of


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._path: Path = config.getoption("--headrace-records")
        self._choice: Path | None = config.getoption("--headrace-choice")
        self.record: Record | None = None
        self._engine = None
        if device := config.getoption("--headrace-device"):
            options = hr.StreamingOptions(fallback_mode="silent")
            self._engine = hr.Engine(int(device) if device.isdecimal() else device, options=options)
        for owner, name in COLLECTORS:
            if hasattr(owner, name):
                setattr(owner, name, self._redirected(getattr(owner, name), is_sink=False))
        for name in SINKS:
            setattr(pl.LazyFrame, name, self._redirected(getattr(pl.LazyFrame, name), is_sink=True))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        choice = json.loads(self._choice.read_text()) if self._choice else {}
        only, done = set(choice.get("only", ())), set(choice.get("except", ()))
        items[:] = [
            item
            for item in items
            if (not only or item.nodeid in only)
            and item.nodeid not in done
            and not _names_a_server(item.function, "/io/" in item.nodeid)
        ]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            Record(report.nodeid, "skipped", "cannot be imported").append_to(self._path)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        record = self.record = Record(item.nodeid)
        record.append_to(self._path)  # If the process dies, this says where.
        record.outcome = "passed"
        signal.alarm(PATIENCE_SECONDS)
        result = yield
        signal.alarm(PATIENCE_SECONDS)
        self.record = None
        record.append_to(self._path)
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self.record is not None and self.record.outcome == "passed" and not report.passed:
            self.record.outcome = report.outcome
            why = call.excinfo.exconly() if call.excinfo else str(report.longrepr)
            self.record.why = " ".join(why.split())[:300]
        return report

    def _redirected(self, collect: Callable[..., Any], is_sink: bool) -> Callable[..., Any]:
        @functools.wraps(collect)
        def redirected(*arguments: Any, **keywords: Any) -> Any:
            record, engine, named = self.record, self._engine, keywords.get("engine", "auto")
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if record is None or caller.startswith("headrace."):
                return collect(*arguments, **keywords)
            record.sinks |= is_sink
            is_eager_write = is_sink and caller.startswith("polars.dataframe.")
            if is_eager_write or keywords.get("lazy") or named not in CPU_ENGINES:
                return collect(*arguments, **keywords)
            theirs = _select_engine(named)
            if theirs.name not in CPU_ENGINES or not type(theirs).__module__.startswith("polars."):
                return collect(*arguments, **keywords)
            record.collects += not is_sink
            signal.alarm(PATIENCE_SECONDS)
            if engine is None:
                return collect(*arguments, **keywords)
            earlier = engine.last_report
            try:
                # What Headrace leaves to Polars runs on the engine that the test named.
                with mock.patch("headrace._call.POLARS", theirs):
                    return collect(*arguments, **{**keywords, "engine": engine})
            finally:
                if (report := engine.last_report) is not None and report is not earlier:
                    reasons = [*record.fallbacks, *(each.reason for each in report.fallbacks)]
                    record.fallbacks = list(dict.fromkeys(reasons))

        return redirected


@functools.cache
def _names_a_server(test: Callable[..., Any], reads_files: bool) -> bool:
    """Elsewhere than in the tests of I/O, a web address is only a string."""
    source = inspect.getsource(test)
    return bool(_CLOUD.search(source) or (reads_files and _WEB.search(source)))
