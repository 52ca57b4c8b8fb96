"""Runs a range of seeds in several processes. A plan that crashes or hangs counts as failed."""

import argparse
import multiprocessing
import os
import queue
import signal
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from random_plans.themes import SEEDS_IN_A_ROW
from random_plans.verdict import DISPUTED, FAILED, Verdict, judge

_FAULTS_SHOWN = 10


def serve(parent, arguments):
    while (seed := parent.recv()) is not None:
        signal.alarm(arguments.timeout)
        try:
            verdict = judge(seed, polars_only=arguments.polars_only, on_plan=parent.send)
        except BaseException:
            verdict = Verdict(seed, FAILED, traceback.format_exc())
        signal.alarm(0)
        parent.send(verdict)


class Child:
    def __init__(self, arguments):
        self._arguments = arguments
        self._process = None

    def judge(self, seed):
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=serve, args=(theirs, self._arguments))
            self._process.start()
            theirs.close()
        plan = "(no plan yet)"
        try:
            self._pipe.send(seed)
            while not isinstance(message := self._pipe.recv(), Verdict):
                plan = message
        except (EOFError, OSError):
            self._process.join()
            status, self._process = self._process.exitcode, None
            ending = "timed out" if status == -signal.SIGALRM else f"ended with status {status}"
            return Verdict(seed, FAILED, f"{plan}\nthe process {ending}")
        if "RuntimeError" in message.details:  # The device's context may be spoiled.
            self.close()
        return message

    def close(self):
        if self._process is not None:
            self._pipe.send(None)
            self._process.join()
            self._process = None


def run_all(arguments):
    """Each process takes a theme's seeds at a time, so that no two compile the same kernels."""
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    blocks, verdicts, shown = queue.SimpleQueue(), [], []
    for start in range(0, len(arguments.seeds), SEEDS_IN_A_ROW):
        blocks.put(arguments.seeds[start : start + SEEDS_IN_A_ROW])
    for _ in range(arguments.jobs):
        blocks.put(None)
    deadline = time.monotonic() + arguments.stop_after

    def work(_):
        child = Child(arguments)
        for seed in (seed for block in iter(blocks.get, None) for seed in block):
            if time.monotonic() > deadline:
                break
            verdicts.append(verdict := child.judge(seed))
            if verdict.kind == FAILED and len(shown) < _FAULTS_SHOWN:
                shown.append(seed)
                print(f"{verdict}\n", flush=True)
        child.close()

    with ThreadPoolExecutor(arguments.jobs) as pool:
        try:
            list(pool.map(work, range(arguments.jobs)))
        finally:
            deadline = 0  # Ends the other threads after an interrupt.
    return verdicts


def seed_range(text):
    start, _, end = text.partition(":")
    seeds = range(int(start), int(end or int(start) + 1))
    if not seeds:
        raise ValueError(text)
    return seeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seed_range, default="0:10000", help="START:END, or one seed to show")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="processes")
    add("--timeout", type=int, default=60, help="seconds for one plan")
    add("--stop-after", type=float, default="inf", help="seconds after which no plan is started")
    add("--polars-only", action="store_true", help="compare Polars' two engines with each other")
    arguments = parser.parse_args()

    start = time.monotonic()
    if len(arguments.seeds) == 1:
        verdicts = [judge(arguments.seeds[0], polars_only=arguments.polars_only, on_plan=print)]
        print(verdicts[0].details.partition("# ordered")[2].partition("\n")[2])
    else:
        verdicts = run_all(arguments)
    counts = Counter(verdict.kind for verdict in verdicts)
    tally = ", ".join(f"{counts[kind]} {kind}" for kind in sorted({*counts, FAILED}))
    seconds = time.monotonic() - start
    print(f"{len(verdicts)} of {len(arguments.seeds)} plans in {seconds:.0f} s: {tally}")
    for kind in (DISPUTED, FAILED):
        if counts[kind]:
            print(f"{kind}:", *sorted(x.seed for x in verdicts if x.kind == kind))
    return int(counts[FAILED] > 0 or len(verdicts) < len(arguments.seeds))


if __name__ == "__main__":
    sys.exit(main())
