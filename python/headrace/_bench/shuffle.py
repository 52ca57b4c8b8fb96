"""`headrace bench shuffle`: the shuffle beside the bare transports that it runs on."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from typing import IO, Any

from headrace._devices import DeviceChoice

BACKENDS = ("ucx", "mpi")
_PROGRAM = (sys.executable, "-m", "headrace._bench.shuffle_rank")
_MESSAGE_BYTES = (1 << 20, 4 << 20, 16 << 20, 64 << 20)
_MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
_LOOPBACK = {
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "UCX_NET_DEVICES": "lo",
}
# Only the first rank's output is read to its end, so UCX's log must not fill the others' pipes.
_LOGGING = {"UCX_LOG_FILE": "stderr"}


class _BackendError(Exception):
    pass


def run(
    device: DeviceChoice, backends: list[str], ranks: int, size: int, chunk: int, runs: int
) -> dict[str, Any]:
    """`size` is what each rank sends to each."""
    messages = [message for message in _MESSAGE_BYTES if 16 * message <= size] or [size // 16]
    settings = {"device": device, "size": size, "chunk": chunk, "runs": runs, "messages": messages}
    figures: dict[str, Any] = {"ranks": ranks, "paths": [], "problems": {}}
    for backend in backends:
        start = _over_mpi if backend == "mpi" else _over_ucx
        try:
            found = start(json.dumps({**settings, "backend": backend}), ranks)
        except _BackendError as error:
            figures["problems"][backend] = str(error)
            continue
        figures["device"] = found["device"]
        figures["paths"] += found["paths"]
    return figures


def _line_after(word: str, output: IO[str] | None) -> str:
    for line in output or ():
        if line.startswith(f"{word} "):
            return line.removeprefix(word).strip()
        print(line, end="", file=sys.stderr)
    raise _BackendError("a rank failed; its message is above")


def _start(stack: ExitStack, *command: str) -> subprocess.Popen[str]:
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=_LOGGING | dict(os.environ) | _LOOPBACK,
    )
    stack.enter_context(process)
    stack.push(lambda kind, *_: process.terminate() if kind else None)
    return process


def _over_ucx(settings: str, ranks: int) -> Any:
    with ExitStack() as stack:
        processes = [_start(stack, *_PROGRAM, settings, str(rank)) for rank in range(ranks)]
        addresses = [_line_after("address", process.stdout) for process in processes]
        for process in processes:
            print(*addresses, file=process.stdin, flush=True)
        return json.loads(_line_after("figures", processes[0].stdout))


def _over_mpi(settings: str, ranks: int) -> Any:
    if shutil.which("mpirun") is None:
        raise _BackendError("there is no mpirun")
    programs = [
        word for rank in range(ranks) for word in (":", "-n", "1", *_PROGRAM, settings, str(rank))
    ]
    with ExitStack() as stack:
        return json.loads(_line_after("figures", _start(stack, *_MPIRUN, *programs[1:]).stdout))


def format_figures(figures: dict[str, Any]) -> str:
    lines = [f"{backend}: not measured: {why}" for backend, why in figures["problems"].items()]
    paths = figures["paths"]
    if not paths:
        return "\n".join(lines)
    lines += [
        f"GB/s that each of {figures['ranks']} ranks on {figures['device']} sends to the others",
        "",
        f"{'bare':>8} {'shuffle':>8} {'share':>6} {'compressible':>13} {'on wire':>8}  transport",
    ]
    for path in paths:
        bare, rate, light = path["bare"]["rate"], path["random"]["rate"], path["compressible"]
        lines.append(
            f"{bare / 1e9:8.2f} {rate / 1e9:8.2f} {rate / bare:6.0%} {light['rate'] / 1e9:13.2f}"
            f" {light['wire_share']:8.0%}  {path['transport']}"
        )
    best = max(paths, key=lambda path: path["random"]["rate"])
    share = best["random"]["rate"] / max(path["bare"]["rate"] for path in paths)
    lines += ["", f"The shuffle reaches {share:.0%} of the fastest bare transport,"]
    lines.append(f"over {best['transport']}.")
    if figures["device"] == "host":
        lines.append("These are not GPU figures: the host device is built to be strict, not fast.")
    return "\n".join(lines)
