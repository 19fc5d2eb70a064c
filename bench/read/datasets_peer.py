"""Loads a data file with datasets and writes it as Parquet. Prints what that took, imports aside."""

import json
import sys
import time
from pathlib import Path

import datasets


def main() -> None:
    path, work = Path(sys.argv[1]), Path(sys.argv[2])
    datasets.disable_progress_bars()
    builder = {".jsonl": "json", ".csv": "csv", ".parquet": "parquet"}[path.suffix]
    wall, cpu = time.perf_counter(), time.process_time()
    rows = datasets.load_dataset(builder, data_files=str(path), split="train", cache_dir=str(work / "cache"))
    rows.to_parquet(work / "out.parquet")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps({"rows": len(rows), "wall": wall, "cpu": cpu}))


if __name__ == "__main__":
    main()
