"""Tests of the engines with several ranks, on real Ray, Dask, Open MPI and UCX.

Each test starts one cluster in a network namespace of its own, and runs several checks on it.
"""
