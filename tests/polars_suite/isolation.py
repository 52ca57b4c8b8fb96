"""Keeps Polars' tests off the network."""

from __future__ import annotations

import fcntl
import os
import socket
import struct
import subprocess
import sys

_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def isolate(module: str) -> None:
    """Starts `module` again in a network namespace with only loopback, unless it is in one."""
    if os.environ.pop("HEADRACE_SUITE_PARENT_NETWORK", _network()) != _network():
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return
    for unshare in (["unshare", "--net"], ["unshare", "--map-root-user", "--net"]):
        if subprocess.run([*unshare, "true"], capture_output=True).returncode == 0:
            os.environ["HEADRACE_SUITE_PARENT_NETWORK"] = _network()
            os.execvp("unshare", [*unshare, sys.executable, "-m", module, *sys.argv[1:]])
    raise SystemExit("Polars' tests need a network namespace, and unshare cannot make one here")


def _network() -> str:
    return os.readlink("/proc/self/ns/net")
