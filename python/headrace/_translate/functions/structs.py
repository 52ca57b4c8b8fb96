"""Structs: making them, and their fields."""

from __future__ import annotations

import polars as pl

from headrace._translate.dtypes import INT64, fields_of, is_list
from headrace._translate.items import fields_in, item_at, struct_of
from headrace._translate.registry import POLARS_2, POLARS_RELEASE, Site, translates
from headrace._translate.step import Refusal
from headrace._translate.value import Value, literal, retype


@translates({"as_struct": "struct"}, "all")
def _as_struct(site: Site, first: Value, *others: Value) -> Value:
    names = list(fields_of(site.result))
    site.expect(len(names) == 1 + len(others), first, *others)
    return struct_of(dict(zip(names, (first, *others), strict=True)))


@translates({"StructFunction.FieldByName": "struct.field, struct.unnest"}, "Struct")
def _field(site: Site, name: str, record: Value) -> Value:
    site.expect(name in fields_of(record.dtype), record)
    return fields_in(record)[name]


@translates(
    {
        "StructFunction.RenameFields": "struct.rename_fields",
        "StructFunction.PrefixFields": "name.prefix_fields",
        "StructFunction.SuffixFields": "name.suffix_fields",
    },
    "Struct",
)
def _rename_fields(site: Site, names: str | list[str], record: Value) -> Value:
    dtypes = list(fields_of(record.dtype).values())
    has_all = isinstance(names, str) or len(names) == len(dtypes)
    site.expect(has_all and dtypes == list(fields_of(site.result).values()), record)
    return retype(record, site.result)


@translates({"StructFunction.DropFields": "struct.drop"}, "Struct")
def _drop_fields(site: Site, names: list[str], strict: bool, record: Value) -> Value:
    kept = {name: value for name, value in fields_in(record).items() if name not in names}
    site.expect(bool(kept) and (not strict or set(names) <= set(fields_of(record.dtype))), record)
    return struct_of(kept, unless_null=record)


@translates({"StructEval": "struct.with_fields"}, "Struct")
def _with_fields(site: Site, variant: str, names: list[str], record: Value, *added: Value) -> Value:
    if variant != "with_fields":
        raise Refusal(f"struct.{variant} is not supported")
    fields = fields_in(record) | dict(zip(names, added, strict=True))
    site.expect(bool(fields), record)
    return struct_of(fields, unless_null=record)


@translates(
    {"ListFunction.ToStruct": "list.to_struct", "ArrayFunction.ToStruct": "arr.to_struct"}, "all"
)
def _to_struct(site: Site, names: object, lists: Value) -> Value:
    named = list(fields_of(site.result))
    site.expect(is_list(lists.dtype) and bool(named), lists)
    if isinstance(lists.dtype, pl.Array) and len(named) != lists.dtype.size:
        raise Refusal("arr.to_struct needs a name for each element")
    if POLARS_2 and POLARS_RELEASE < (2, 2):
        raise Refusal("what to_struct makes of a null changes between these releases of Polars")
    fields = {name: item_at(lists, literal(index, INT64)) for index, name in enumerate(named)}
    return struct_of(fields, unless_null=lists if POLARS_2 else None)
