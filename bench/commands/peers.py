"""The peers of pf's commands. Each prints the seconds that it took, and fails if its result is not pf's."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"pf and its peer differ in {what}")


def shards(folder: str) -> list[str]:
    return sorted(map(str, Path(folder).glob("*.parquet")))


def compare(ours: str, theirs: Path, names: dict[str, str]) -> None:
    for our_name, their_name in names.items():
        a = pq.read_table(shards(ours), columns=[our_name]).column(0)
        b = pq.read_table(theirs, columns=[their_name]).column(0)
        require(a.equals(b.cast(a.type)), f"the column {our_name}")


def read(path: str, ours: str) -> list[float]:
    """Loads a data file and writes it as Parquet."""
    import datasets

    datasets.disable_progress_bars()
    builder = {".jsonl": "json", ".csv": "csv", ".parquet": "parquet"}[Path(path).suffix]
    with tempfile.TemporaryDirectory(dir=".") as work:
        written = Path(work, "rows.parquet")
        start = time.perf_counter()
        datasets.load_dataset(builder, data_files=path, split="train", cache_dir=work).to_parquet(written)
        seconds = time.perf_counter() - start
        compare(ours, written, {"id": "id", "reasoning": "exp"})
    return [seconds]


def push(folder: str, ours: str) -> list[float]:
    """Writes a stage's rows without meta, as push_to_hub would."""
    import datasets

    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory(dir=".") as work:
        written = Path(work, "rows.parquet")
        start = time.perf_counter()
        rows = datasets.Dataset.from_parquet(shards(folder), cache_dir=work)
        rows.remove_columns("meta").to_parquet(written)
        seconds = time.perf_counter() - start
        compare(ours, written, {"id": "id", "trace": "trace"})
    return [seconds]


def intervals(folder: str) -> list[float]:
    """Takes each benchmark's intervals and paired differences from an eval's rows."""
    import numpy as np
    from scipy import stats

    metrics, models = ["accuracy", "branch", "reward", "tagged_steps"], ["base", "tuned"]
    found = {}
    start = time.perf_counter()
    table = pq.read_table(shards(folder), columns=["source", "model", *metrics])
    source, model = table["source"].to_numpy(), table["model"].to_numpy()
    scores = np.stack([table[name].to_numpy() for name in metrics]).astype(float)
    for benchmark in np.unique(source):
        base, tuned = (scores[:, (source == benchmark) & (model == name)] for name in models)
        for name, right in zip(models, (base[0], tuned[0]), strict=True):
            test = stats.binomtest(int(right.sum()), len(right))
            found[benchmark, name, "accuracy"] = tuple(test.proportion_ci(method="wilson"))
        stats.binomtest(int((tuned[0] > base[0]).sum()), int((tuned[0] != base[0]).sum()))
        series = np.concatenate([base[1:], tuned[1:], tuned - base])
        drawn = stats.bootstrap(
            (series,), np.mean, axis=1, method="percentile", n_resamples=10_000, batch=100
        )
        keys = [(benchmark, name, metric) for name in models for metric in metrics[1:]]
        found.update(zip(keys, zip(*drawn.confidence_interval, strict=True), strict=False))
    seconds = time.perf_counter() - start

    results = json.loads(Path(folder, "summary.json").read_text())["results"]
    ours = {(r["benchmark"], r["model"]): r["metrics"] for r in results if "by" not in r}
    for (benchmark, name, metric), (low, high) in found.items():
        estimate = ours[benchmark, name][metric]
        gap = max(abs(estimate["low"] - low), abs(estimate["high"] - high))
        tolerance = 1e-9 if metric == "accuracy" else (high - low) / 10  # the two draw other samples
        require(gap <= tolerance, f"the interval of {name}'s {metric} on {benchmark}")
    return [seconds]


def tokenise(spec: str, ours: str) -> list[float]:
    """Loads a tokenizer, and encodes texts with its fastest call, which uses all cores."""
    from tokenizers import Tokenizer

    work = json.loads(Path(ours).read_text())
    start = time.perf_counter()
    tokenizer = Tokenizer.from_file(spec)
    loaded = time.perf_counter()
    encoded = tokenizer.encode_batch_fast(work["texts"], add_special_tokens=False)
    done = time.perf_counter()
    require([e.ids for e in encoded] == work["ids"], "their tokens")
    return [loaded - start, done - loaded]


PEERS: list[Callable[..., list[float]]] = [read, push, intervals, tokenise]

if __name__ == "__main__":
    print(json.dumps({peer.__name__: peer for peer in PEERS}[sys.argv[1]](*sys.argv[2:])))
