"""Checks that each C++ layer includes only itself and the layers before it."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    *("device", "memory", "codec", "heap", "column", "compute"),
    *("flow", "io", "comm", "operators", "plan"),
)
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^">]+)[">]')


def find_faults(root: Path) -> Iterator[str]:
    """`root` is the folder whose subfolders are the layers."""
    for path in sorted(path for path in root.rglob("*") if path.is_file()):
        layer = path.relative_to(root).parts[0]
        if layer not in LAYERS:
            yield f"{path}: is in no known layer"
            continue
        allowed = LAYERS[: LAYERS.index(layer) + 1]
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if not (match := INCLUDE.match(line)):
                continue
            top, *rest = posixpath.normpath(match[1]).split("/")
            if top == "..":
                yield f'{path}:{number}: includes {match[1]}; spell it from "headrace/"'
            elif top == "headrace" and rest[0] not in allowed:
                yield f"{path}:{number}: {layer} may not include {match[1]}"


def main() -> int:
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "cpp" / "headrace"
    faults = list(find_faults(root))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
