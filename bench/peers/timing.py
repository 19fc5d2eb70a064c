"""What all peers share. Each reads a job as JSON (see job.go), and prints a timing (see timing.go)."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

Job = dict[str, Any]
Timing = dict[str, Any]
Logits = NDArray[np.float32]

CHECKED_TOKENS = 8
NEAR_TIE = 0.5  # four of bf16's steps, at a logit of 16 to 32


def serve(measure: Callable[[Job], Timing]) -> None:
    job = json.load(sys.stdin)
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)  # what libraries print must not mix with the timing
        json.dump(measure(job), output)


def versions(*packages: str) -> list[str]:
    return [f"{package} {version(package)}" for package in packages]


def likeliest(logits: Logits) -> list[int]:
    """Returns the tokens that rounding could make the likeliest, in order."""
    return sorted(np.flatnonzero(logits >= logits.max() - NEAR_TIE).tolist(), key=lambda t: -logits[t])


@dataclass
class Decoded:
    """One run of decoding, with its times from the start."""

    tokens: int
    first_token: float
    last_token: float
    logits: list[Logits]  # [sequences, vocabulary], for each of the first CHECKED_TOKENS


def decoding(job: Job, run: Callable[[], Decoded]) -> Timing:
    runs, untimed = [run() for _ in range(job["runs"])], int(job["after_prompts"])
    sequences = np.stack(runs[-1].logits, 1)
    return {
        "seconds": [each.last_token - untimed * each.first_token for each in runs],
        "tokens": runs[-1].tokens - untimed * len(sequences),
        "sequences": len(sequences),
        "likeliest": [[likeliest(step) for step in steps] for steps in sequences] if job["greedy"] else None,
    }
