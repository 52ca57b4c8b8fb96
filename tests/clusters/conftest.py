import polars as pl
import pytest

from headrace._bench.data import Tables
from headrace._bench.queries import PDSH


@pytest.fixture(scope="session")
def pdsh_folder(tmp_path_factory):
    """Each table is one file of several row groups, so that ranks share it."""
    folder = tmp_path_factory.mktemp("pdsh")
    tables = Tables(folder / "generated", 0.01, "snappy", "decimal")
    names = {name for query in PDSH.values() for name in query.tables}
    tables.make(names)
    for name in names:
        rows = pl.read_parquet(tables.files(name))
        size = max(rows.height // 7, 25)
        rows.write_parquet(folder / f"{name}.parquet", row_group_size=size, compression="snappy")
    return folder
