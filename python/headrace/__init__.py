"""Headrace, a streaming GPU engine for Polars: `query.collect(engine=headrace.Engine())`."""

from headrace import codecs, mr
from headrace._engine import Engine
from headrace._errors import UnsupportedError
from headrace._install import install
from headrace._options import StreamingOptions
from headrace._ranks import DaskEngine, RayEngine, SPMDEngine

__all__ = [
    "DaskEngine",
    "Engine",
    "RayEngine",
    "SPMDEngine",
    "StreamingOptions",
    "UnsupportedError",
    "codecs",
    "install",
    "mr",
]
