"""Prints bert-score's F1 for pairs of texts, and how long scoring took, as JSON.

Usage: bertscore_says.py MODEL LAYERS, with a {"candidate", "reference"} on each line of its input.
"""

import json
import sys
import time

from bert_score import BERTScorer  # type: ignore[import-untyped]
from transformers import AutoTokenizer, logging


def load(model: str, layers: int, prefix_space: bool) -> BERTScorer:
    scorer = BERTScorer(model_type=model, num_layers=layers, device="cpu")
    if prefix_space:
        # bert-score asks for the space in each call of encode, where transformers 5 ignores it.
        scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    return scorer


def f1(scorer: BERTScorer, pairs: list[dict[str, str]]) -> list[float]:
    _, _, scores = scorer.score([p["candidate"] for p in pairs], [p["reference"] for p in pairs])
    return [float(score) for score in scores]


if __name__ == "__main__":
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    given = [json.loads(line) for line in sys.stdin]
    loaded = load(sys.argv[1], int(sys.argv[2]), prefix_space=True)
    f1(loaded, [{"candidate": "warm", "reference": "up"}])
    start = time.perf_counter()
    scores = f1(loaded, given)
    json.dump({"scores": scores, "seconds": time.perf_counter() - start}, sys.stdout)
