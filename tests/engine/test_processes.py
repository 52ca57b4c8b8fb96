"""What only a process of its own can show: signals, exit, and a shared kernel cache."""

import json
import re
import signal

import pytest

# Polars' own writer sometimes prints this as it stops for a Ctrl-C.
POLARS_INTERRUPTED = re.compile(
    r"\nthread .* panicked at .*\n.*__POLARS_ABORT_KEYBOARD_INTERRUPT.*\n(note: .*\n)?"
)


def output_of(process):
    out, errors = process.communicate(timeout=120)
    assert (process.returncode, POLARS_INTERRUPTED.sub("", errors)) == (0, "")
    return out.strip()


def test_ctrl_c_stops_every_kind_of_call_and_the_engine_goes_on(start_program, ticks_file):
    # A process that starts with the signal ignored, as background jobs do, would never see it.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start_program("interrupt.py", ticks_file, RUST_BACKTRACE="0")
    signal.signal(signal.SIGINT, inherited)
    outcomes = json.loads(output_of(process))
    assert list(outcomes) == ["collect", "partial", "background", "batches", "sink"]
    for name, outcome in outcomes.items():
        assert outcome["seconds"] < 1, name
        assert outcome["next"] == 30_000, name


def test_the_interpreter_exits_cleanly_with_live_queries(start_program, ticks_file):
    assert output_of(start_program("exit_early.py", ticks_file)) == "leaving"


@pytest.fixture
def query_twice_at_once(start_program, ticks_file, tmp_path):
    def run():
        cache = str(tmp_path / "cache")
        pair = [start_program("one_query.py", ticks_file, HEADRACE_CACHE_DIR=cache) for _ in "ab"]
        assert [output_of(process) for process in pair] == ["90000", "90000"]
        return sorted((tmp_path / "cache").iterdir())

    return run


def test_processes_share_a_kernel_cache_and_repair_it(query_twice_at_once):
    entries = query_twice_at_once()
    assert entries
    assert all(entry.suffix == ".kernel" for entry in entries)

    written = [entry.stat().st_mtime_ns for entry in entries]
    assert query_twice_at_once() == entries
    assert [entry.stat().st_mtime_ns for entry in entries] == written

    for damage in (lambda b: b[: len(b) // 2], lambda b: b[:-900] + bytes(x ^ 1 for x in b[-900:])):
        damaged = [damage(entry.read_bytes()) for entry in entries]
        for entry, content in zip(entries, damaged, strict=True):
            entry.write_bytes(content)
        assert query_twice_at_once() == entries
        assert all(e.read_bytes() != content for e, content in zip(entries, damaged, strict=True))
