"""Headrace, a streaming GPU engine for Polars: `query.collect(engine=headrace.Engine())`."""

from headrace import codecs, mr
from headrace._engine import Engine
from headrace._errors import UnsupportedError
from headrace._options import StreamingOptions

__all__ = ["Engine", "StreamingOptions", "UnsupportedError", "codecs", "mr"]
