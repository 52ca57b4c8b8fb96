"""Says what Headrace would run of a query, and what it leaves to Polars."""

from __future__ import annotations

from headrace._errors import UnsupportedError
from headrace._report import Fallback
from headrace._stages import Outline
from headrace._table import printable
from headrace._translate import Split


def explain(parts: Split) -> str:
    fallbacks = [Fallback(*fallback) for fallback in parts.fallbacks]
    paragraphs = []
    for translation in parts.subtrees.values():
        try:
            stages = Outline.of(translation).stages()
        except UnsupportedError as error:
            fallbacks.append(Fallback("Plan", str(error)))
            continue
        lines = ["Headrace runs:"]
        for stage in stages:
            lines += [f"  {stage.title}", *(f"      {detail}" for detail in stage.details)]
        paragraphs.append(lines)
    heading = "Polars runs the rest, because of:" if paragraphs else "Polars runs all, because of:"
    paragraphs.append([heading, *(f"  {f}" for f in fallbacks)] if fallbacks else ["No fallbacks."])
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs)
