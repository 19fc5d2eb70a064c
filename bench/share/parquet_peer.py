"""Writes a stage's rows without meta, as push_to_hub would, and prints the seconds that it took."""

import sys
import time

import datasets

folder, scratch = sys.argv[1:]
start = time.perf_counter()
rows = datasets.Dataset.from_parquet(f"{folder}/*.parquet", cache_dir=f"{scratch}/cache")
rows.remove_columns("meta").to_parquet(f"{scratch}/peer.parquet")
print(time.perf_counter() - start)
