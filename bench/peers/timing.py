"""What all peers share. Each reads a job as JSON (see job.go), and prints a timing (see timing.go)."""

import json
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

Job = dict[str, Any]
Timing = dict[str, Any]


def serve(measure: Callable[[Job], Timing]) -> None:
    job = json.load(sys.stdin)
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)  # what libraries print must not mix with the timing
        json.dump(measure(job), output)


def versions(*packages: str) -> list[str]:
    return [f"{package} {version(package)}" for package in packages]


def decoding(job: Job, run: Callable[[], tuple[list[list[int]], float, float]]) -> Timing:
    """Times run, which returns its samples, and the seconds until their first tokens and their last."""
    seconds, untimed = [], int(job["after_prompts"])
    for _ in range(job["runs"]):
        samples, first, last = run()
        seconds.append(last - untimed * first)
    return {
        "seconds": seconds,
        "tokens": sum(len(sample) - untimed for sample in samples),
        "sequences": len(samples),
        "greedy": samples if job["greedy"] else None,
    }
