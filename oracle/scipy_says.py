"""Reads two models' scores as JSON, and prints what SciPy makes of them."""

import json
import sys

import numpy as np
from scipy import stats

given = json.load(sys.stdin)
ours, theirs = np.array(given["ours"]), np.array(given["theirs"])
clusters = np.array(given["clusters"])
hits, their_hits = ours > 0, theirs > 0
wins, losses = int((hits & ~their_hits).sum()), int((~hits & their_hits).sum())
wilson = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
bootstrap = stats.bootstrap(
    (np.bincount(clusters, ours - theirs), np.bincount(clusters)),
    lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
    paired=True,
    method="percentile",
    n_resamples=10_000,
    batch=500,
    rng=np.random.default_rng(0),
).confidence_interval
json.dump(
    {
        "wilson": list(wilson),
        "mcnemar": stats.binomtest(wins, wins + losses).pvalue,
        "spearman": stats.spearmanr(ours, theirs).statistic,
        "bootstrap": list(bootstrap),
    },
    sys.stdout,
)
