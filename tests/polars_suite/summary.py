"""The shares of Polars' tests that pass and that never fall back, and the reasons for the rest."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable

from polars_suite.records import Record

_DETAILS = [(r"\((?:[^()]|\([^()]*\))*\)", ""), (r"(?<!\w)'[^']*'", "'...'"), (r"\b\d+\b", "N")]
_DETAILS += [(r"(?<!\S)/\w[^\s:,]*", "FILE")]


def is_hidden(reason: str) -> bool:
    return reason.startswith("Polars does not show")


def general(reason: str) -> str:
    """Without the names, numbers and type parameters that tell one case from the next."""
    for pattern, replacement in _DETAILS:
        reason = re.sub(pattern, replacement, reason.partition("\n")[0])
    return reason[:150]


def summarise(baseline: dict[str, Record], ours: dict[str, Record], most_reasons: int) -> str:
    """A test that runs no query never meets Headrace, so its first outcome stands."""
    passing = [record for record in baseline.values() if record.outcome == "passed"]
    tests = [ours.get(r.test, r) for r in passing if r.test in ours or not r.runs_a_query]
    core = [r for r in tests if not _is_io(r)]
    io = [r for r in tests if _is_io(r)]
    collecting = [r for r in core if baseline[r.test].collects]
    shown = [r for r in collecting if not any(map(is_hidden, r.fallbacks))]
    unloaded = sorted(r.test for r in baseline.values() if "::" not in r.test)

    lines = [f"{len(passing):,} of {len(baseline):,} tests pass on Polars alone."]
    if unloaded:
        lines.append(f"These cannot be imported: {', '.join(unloaded)}")
    if len(tests) < len(passing):
        lines.append(f"{len(passing) - len(tests):,} have not run in Headrace, and do not count.")
    lines += [
        "",
        _share("pass", tests, lambda record: record.outcome == "passed"),
        _share("pass with no fallback", tests, _is_clean),
        _share("... without tests/unit/io and sinks", core, _is_clean),
        _share("... of those that collect a LazyFrame", collecting, _is_clean),
        _share("... and use nothing that Polars hides", shown, _is_clean),
        _share("... in tests/unit/io and sinks", io, _is_clean),
    ]
    for where, part in (("without", core), ("in", io)):
        for title, hidden in (("Fallbacks", False), ("Hidden by Polars", True)):
            lines += ["", f"{title}, by tests, {where} tests/unit/io and sinks"]
            lines += _reasons(part, hidden, most_reasons)
    failures = [f"{r.test}: {r.why}" for r in tests if r.outcome != "passed"]
    return "\n".join([*lines, "", f"{len(failures)} failures", *failures])


def _is_io(record: Record) -> bool:
    return record.file.startswith("tests/unit/io/") or record.sinks


def _is_clean(record: Record) -> bool:
    return record.outcome == "passed" and not record.fallbacks


def _share(title: str, tests: list[Record], holds: Callable[[Record], bool]) -> str:
    count = sum(map(holds, tests))
    share = f"{count / len(tests):7.2%}" if tests else "      -"
    return f"{title:40}{share}  {count:,} of {len(tests):,}"


def _reasons(tests: Iterable[Record], hidden: bool, most: int) -> list[str]:
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for record in tests:
        for reason in {general(r) for r in record.fallbacks if is_hidden(r) == hidden}:
            counts[reason] += 1
            examples.setdefault(reason, record.function.removeprefix("tests/unit/"))
    return [f"{count:6,}  {why}  [{examples[why]}]" for why, count in counts.most_common(most)]
