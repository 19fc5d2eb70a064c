"""Takes each benchmark's intervals and paired differences from an eval's rows, and prints the seconds."""

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy import stats

METRICS = ["accuracy", "branch", "reward", "tagged_steps"]

start = time.perf_counter()
table = pq.read_table(sorted(Path(sys.argv[1]).glob("*.parquet")), columns=["source", "model", *METRICS])
source, model = table["source"].to_numpy(), table["model"].to_numpy()
scores = np.stack([table[name].to_numpy() for name in METRICS]).astype(float)
for benchmark in np.unique(source):
    base, tuned = (scores[:, (source == benchmark) & (model == name)] for name in ("base", "tuned"))
    for right in (base[0], tuned[0]):
        stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    stats.binomtest(int((tuned[0] > base[0]).sum()), int((tuned[0] != base[0]).sum()))
    series = np.concatenate([base[1:], tuned[1:], tuned - base])
    stats.bootstrap((series,), np.mean, axis=1, method="percentile", n_resamples=10_000, batch=100)
print(time.perf_counter() - start)
