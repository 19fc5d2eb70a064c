"""Reads {"candidates", "references"} and prints pycocoevalcap's scores and best times, as JSON."""

import json
import sys
import time

from pycocoevalcap.cider.cider import Cider  # type: ignore[import-untyped]
from pycocoevalcap.rouge.rouge import Rouge  # type: ignore[import-untyped]

pairs = json.load(sys.stdin)
candidates = {i: [text] for i, text in enumerate(pairs["candidates"])}
references = {i: [text] for i, text in enumerate(pairs["references"])}
results = {}
for name, metric in (("ROUGE-L", Rouge()), ("CIDEr-D", Cider())):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        _, scores = metric.compute_score(references, candidates)
        times.append(time.perf_counter() - start)
    results[name] = {"scores": scores.tolist(), "seconds": min(times)}
json.dump(results, sys.stdout)
