"""Drops the columns that nothing reads from a plan's joins, programs and frame scans.

A node is translated without knowing its readers, so a join starts out giving every column. Columns
that can fail are kept, because Polars would compute them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from headrace._translate.step import Passing, Struct

# A node's columns that are still made, as new positions by old ones. None if they all are.
_Kept = dict[int, int] | None


def narrowed(nodes: Sequence[Struct]) -> list[Struct]:
    needed: list[set[int] | None] = [set() for _ in nodes]
    needed[-1] = None
    operations: list[Struct] = [{} for _ in nodes]
    kept: list[_Kept] = [None for _ in nodes]
    for index in reversed(range(len(nodes))):
        operations[index], kept[index] = _without_unread(nodes[index]["operation"], needed[index])
        for side, source in enumerate(nodes[index]["inputs"]):
            read, others = _columns_read(operations[index], side), needed[source]
            if isinstance(passing := operations[index], Passing) and side == 0:
                read = _columns_passed(passing, needed[index])
            needed[source] = None if read is None or others is None else others | read
    for index, operation in enumerate(operations):
        if isinstance(operation, Passing):
            operations[index], kept[index] = _passed_on(operation, kept[nodes[index]["inputs"][0]])
    return [
        {**node, "operation": _renumbered(operation, [kept[i] for i in node["inputs"]])}
        for node, operation in zip(nodes, operations, strict=True)
    ]


def _without_unread(operation: Struct, needed: set[int] | None) -> tuple[Struct, _Kept]:
    if needed is None:
        return operation, None
    if "program" in operation:
        program, columns = _narrowed_program(operation["program"], needed)
        return {"program": program}, _positions(columns)
    if "frame_scan" in operation:
        scan, columns = operation["frame_scan"], sorted(needed)
        types = [scan["types"][index] for index in columns]
        return {"frame_scan": {**scan, "types": types, "read": columns}}, _positions(columns)
    if "join" not in operation:
        return operation, None
    join = dict(operation["join"])
    first = 0
    for side in ("left", "right"):
        outputs = join[side]["outputs"]
        join[side] = {
            **join[side],
            "outputs": [output for index, output in enumerate(outputs, first) if index in needed],
        }
        first += len(outputs)
    return {"join": join}, _positions(needed)


def _narrowed_program(program: Struct, needed: set[int]) -> tuple[Struct, list[int]]:
    instructions, outputs = program["instructions"], program["outputs"]
    fallible: set[int] = set()
    for index, instruction in enumerate(instructions):
        if instruction.get("failure") or not fallible.isdisjoint(instruction.get("arguments", ())):
            fallible.add(index)
    columns = [i for i, output in enumerate(outputs) if i in needed or output in fallible]

    live = {outputs[i] for i in columns}
    for index in reversed(range(len(instructions))):
        if index in live or instructions[index]["op"] == "filter":
            live.update([index, *instructions[index].get("arguments", ())])
    if len(live) == len(instructions):
        return {"instructions": instructions, "outputs": [outputs[i] for i in columns]}, columns
    moved = _positions(live)
    remaining = [
        {**instructions[i], "arguments": [moved[a] for a in instructions[i].get("arguments", ())]}
        for i in moved
    ]
    return {"instructions": remaining, "outputs": [moved[outputs[i]] for i in columns]}, columns


def _columns_read(operation: Struct, side: int) -> set[int] | None:
    if "join" in operation:
        source = operation["join"][("left", "right")[side]]
        return {*source["keys"], *source["outputs"]}
    program = operation.get("aggregation", operation).get("program")
    if program is None:
        return None
    return {each["column"] for each in program["instructions"] if each["op"] == "column"}


def _with_columns(operation: Struct, change: Callable[[int], int]) -> Struct:
    """Changes each column that a `Passing` operation names."""
    ((name, members),) = operation.items()
    if name == "sort":
        members = {
            **members,
            "keys": [{**k, "column": change(k["column"])} for k in members["keys"]],
        }
    elif name == "shift":
        members = {**members, "columns": list(map(change, members["columns"]))}
    elif name == "running":
        columns = [{**each, "argument": change(each["argument"])} for each in members["columns"]]
        members = {"keys": list(map(change, members["keys"])), "columns": columns}
    return {name: members}


def _columns_passed(operation: Passing, needed: set[int] | None) -> set[int] | None:
    if needed is None:
        return None
    read = {index for index in needed if index < operation.width}

    def note(index: int) -> int:
        read.add(index)
        return index

    _with_columns(operation, note)
    return read


def _passed_on(operation: Passing, moved: _Kept) -> tuple[Struct, _Kept]:
    if moved is None:
        return dict(operation), None
    added = {operation.width + index: len(moved) + index for index in range(operation.added)}
    return _with_columns(operation, moved.__getitem__), moved | added


def _renumbered(operation: Struct, inputs: list[_Kept]) -> Struct:
    if "join" in operation:
        join = dict(operation["join"])
        for side, moved in zip(("left", "right"), inputs, strict=True):
            if moved is not None:
                lists = {name: [moved[i] for i in join[side][name]] for name in ("keys", "outputs")}
                join[side] = {**join[side], **lists}
        return {"join": join}
    if "aggregation" in operation:
        return {"aggregation": _renumbered(operation["aggregation"], inputs)}
    if "program" not in operation or (moved := inputs[0]) is None:
        return operation
    instructions = [
        {**each, "column": moved[each["column"]]} if each["op"] == "column" else each
        for each in operation["program"]["instructions"]
    ]
    return {**operation, "program": {**operation["program"], "instructions": instructions}}


def _positions(remaining: Iterable[int]) -> dict[int, int]:
    return {old: new for new, old in enumerate(sorted(remaining))}
