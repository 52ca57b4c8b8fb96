"""Engines that run a query on several processes, or ranks.

A `Driver` tells a `Team` of `Worker`s what to do. The engines differ in how they start the team.
"""

from headrace._ranks.dask_engine import DaskEngine
from headrace._ranks.ray_engine import RayEngine
from headrace._ranks.spmd_engine import SPMDEngine

__all__ = ["DaskEngine", "RayEngine", "SPMDEngine"]
