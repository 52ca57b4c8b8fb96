"""Describes the plan that the engine runs: its stages after fusion, with the columns' names."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from headrace import _core
from headrace._errors import native_errors
from headrace._translate import Translation
from headrace._translate.step import Struct

_MOST_CHARACTERS = 160  # Of an expression, whose text could otherwise grow exponentially.


@dataclass(frozen=True)
class Stage:
    title: str  # Its position in the report's operators, and its name there.
    details: list[str]
    inputs: list[int]


@dataclass(frozen=True)
class Outline:
    """Enough of a translation to describe it later, without keeping its frames alive."""

    encoded: bytes
    frame_columns: list[list[str]]
    streamed_frames: set[int]

    @staticmethod
    def of(translation: Translation) -> Outline:
        columns = [frame.columns for frame in translation.frames]
        with native_errors():
            return Outline(translation.encoded, columns, set(translation.sources))

    def stages(self) -> list[Stage]:
        with native_errors():
            nodes = _core.physical_plan(self.encoded)
        describer = _Describer(self)
        columns: list[list[str]] = []
        stages = []
        for number, node in enumerate(nodes):
            ((name, members),) = node["operation"].items()
            details, outputs = describer.describe(
                name, members, [columns[i] for i in node["inputs"]]
            )
            columns.append(
                outputs + [describer.new_name() for _ in range(len(outputs), node["width"])]
            )
            if node["inputs"]:
                details.insert(0, _listed("from", [str(source) for source in node["inputs"]]))
            details += [f"kernels *_{tag}" for tag in node["kernel_tags"]]
            stages.append(Stage(f"{number} {name}", details, node["inputs"]))
        return stages


class _Describer:
    """Computed columns are called $1, $2 and so on. A literal is ?, as it is to a kernel."""

    def __init__(self, outline: Outline) -> None:
        self._frames = outline.frame_columns
        self._sources = outline.streamed_frames
        self._numbers = count(1)

    def new_name(self) -> str:
        return f"${next(self._numbers)}"

    def describe(
        self, name: str, members: Struct, inputs: list[list[str]]
    ) -> tuple[list[str], list[str]]:
        """What an operation does, and the names of its first columns."""
        match name:
            case "frame_scan":
                names = self._frames[members["frame"]] if members["types"] else []
                is_streamed = members["frame"] in self._sources
                rows = "read a Python source" if is_streamed else f"{members['rows']:,} rows"
                return [rows, _listed("columns", names)], names
            case "parquet_scan":
                return _parquet_scan(members)
            case "text_scan":
                return _file_scan(members["paths"], members["columns"])
            case "program":
                details, names = self._program(members, inputs[0])
                return [*details, _listed("columns", names)], names
            case "aggregation":
                return self._aggregation(members, inputs[0])
            case "join":
                return _join(members, inputs)
            case "sort":
                keys = [
                    inputs[0][key["column"]] + " descending" * key["descending"]
                    for key in members["keys"]
                ]
                limit = [] if members["limit"] is None else [f"first {members['limit']:,} rows"]
                return [_listed("by", keys), *limit], inputs[0]
            case "slice":
                return [_slice(members)], inputs[0]
            case "file_sink":
                return [f"write {os.fsdecode(members['target'])}"], []
            case "concat":
                return [], inputs[0]
            case _:
                return [], [column for columns in inputs for column in columns]

    def _program(self, program: Struct, columns: list[str]) -> tuple[list[str], list[str]]:
        details: list[str] = []
        texts: list[str] = []
        for instruction in program["instructions"]:
            arguments = ", ".join(texts[argument] for argument in instruction["arguments"])
            text = "?"
            if instruction["op"] == "column":
                text = columns[instruction["column"]]
            elif instruction["op"] == "call":
                text = _shortened(f"{instruction['function'].decode()}({arguments})")
            elif instruction["op"] == "filter":
                details.append(f"filter {arguments}")
            texts.append(text)
        for output in dict.fromkeys(program["outputs"]):
            if program["instructions"][output]["op"] != "column":
                name = self.new_name()
                details.append(f"compute {name} = {texts[output]}")
                texts[output] = name
        return details, [texts[output] for output in program["outputs"]]

    def _aggregation(self, members: Struct, columns: list[str]) -> tuple[list[str], list[str]]:
        details, values = self._program(members["program"], columns)
        names = values[: members["key_count"]]
        if names:
            details.append(_listed("group by", names))
        for aggregate in members["aggregates"]:
            function = aggregate["function"]
            argument = "" if function == "len" else values[aggregate["argument"]]
            names.append(self.new_name())
            details.append(f"aggregate {names[-1]} = {function}({argument})")
        return details, names


def _file_scan(paths: list[bytes], fields: list[Struct]) -> tuple[list[str], list[str]]:
    first, *others = paths
    names = [field["name"].decode() for field in fields]
    files = os.fsdecode(first) + (f" and {len(others):,} more" if others else "")
    return [f"read {files}", _listed("columns", names)], names


def _parquet_scan(scan: Struct) -> tuple[list[str], list[str]]:
    details, names = _file_scan(scan["paths"], scan["schema"])
    added = [name for name in ("file", "row") if scan[f"numbers_{name}s"]]
    if scan["slice"] is not None:
        details.append(_slice(scan["slice"]))
    tested = set()
    pending = [scan["condition"]]
    while pending:
        condition = pending.pop()
        pending += condition["children"]
        if condition["test"] not in ("all_of", "any_of"):
            tested.add(condition["column"])
    if tested:
        details.append(_listed("prune by", [names[column] for column in sorted(tested)]))
    return details, names + [f"{name} number" for name in added]


def _join(join: Struct, inputs: list[list[str]]) -> tuple[list[str], list[str]]:
    sides = list(zip((join["left"], join["right"]), inputs, strict=True))
    left, right = ([columns[key] for key in side["keys"]] for side, columns in sides)
    comparisons = [join["comparison"]] * len(left)
    if join["second_comparison"] is not None:
        comparisons[-1] = join["second_comparison"]
    tests = [f"{c}({a}, {b})" for c, a, b in zip(comparisons, left, right, strict=True)]
    names = [columns[output] for side, columns in sides for output in side["outputs"]]
    return [_listed(f"{join['kind']}, on", tests) if tests else "cross"], names


def _slice(rows: Struct) -> str:
    return f"{rows['length']:,} rows from {rows['offset']:,}"


def _listed(label: str, items: Sequence[str]) -> str:
    return f"{label} {', '.join(items) if items else 'none'}"


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 3] + "..."
