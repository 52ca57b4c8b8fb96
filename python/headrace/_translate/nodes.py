"""Translates one node of Polars' IR."""

from __future__ import annotations

from headrace._translate.step import Refusal, Step, View, Visitor


def translate_node(visitor: Visitor, view: View) -> Step:
    raise Refusal("the operation is not supported")
