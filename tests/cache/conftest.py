import numpy as np
import polars as pl
import pytest

from support.parquet import write


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Three files of four row groups of 500 rows, in the order of "key"."""
    folder = tmp_path_factory.mktemp("cache")
    key = np.arange(6000)
    frame = pl.DataFrame({"key": key, "small": key % 7, "wide": key * 2**40}).with_columns(
        flag=pl.format("a flag that is long {}", pl.col("key") % 3),
        text=pl.format("a text that is long {}", "key"),
    )
    return [
        write(folder / f"{i}.parquet", part, row_group_size=500)
        for i, part in enumerate(frame.iter_slices(2000))
    ]
