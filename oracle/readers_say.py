"""Prints how many rows pyarrow, DuckDB and datasets find in an eval's folder."""

import sys
import tempfile

import datasets
import duckdb
import pyarrow.parquet

folder = sys.argv[1]
with tempfile.TemporaryDirectory() as cache:
    print(
        pyarrow.parquet.read_table(folder, ignore_prefixes=[".", "_", "summary"]).num_rows,
        len(duckdb.read_parquet(folder)),
        datasets.load_dataset(folder, split="train", cache_dir=cache).num_rows,
    )
