"""Starts one engine, and runs checks on it: program.py KIND RANKS CHECK[:ARGUMENT...]..."""

import importlib
import sys
import tempfile
import time
import traceback
from contextlib import chdir


def main(kind, ranks, *checks):
    from clusters.cluster import Cluster

    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        Cluster(kind, int(ranks)) as cluster,
    ):
        for check in checks:
            name, *arguments = check.split(":")
            module, function = name.split(".")
            start = time.monotonic()
            cluster.configure()
            try:
                getattr(importlib.import_module(f"clusters.{module}"), function)(
                    cluster, *arguments
                )
            except BaseException:
                sys.exit(f"{check} failed on rank {cluster.rank}:\n{traceback.format_exc()}")
            if cluster.rank == 0:
                print(f"passed {check} in {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
