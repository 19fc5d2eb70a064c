"""Takes files to pixel values with transformers' image processors, a file to a thread."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor

import torch
import transformers
from PIL import Image

from models import now, see_as_pf_does
from timing import Job, Timing, serve, versions


def preprocess(job: Job, backend: str) -> Timing:
    processor = transformers.AutoImageProcessor.from_pretrained(job["model"], backend=backend)
    see_as_pf_does(processor)

    def read(row: dict[str, str]) -> int:
        return int(processor(Image.open(row["image"]), return_tensors="pt")["pixel_values"].numel())

    seconds = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for _ in range(job["runs"]):
            start = now()
            counts = list(pool.map(read, job["rows"]))
            seconds.append(now() - start)
    return {"seconds": seconds, "tokens": sum(counts), "sequences": len(counts), "device": backend}


def measure(job: Job) -> Timing:
    torch.set_num_threads(1)  # the files are shared out already
    timings = [preprocess(job, backend) for backend in ("torchvision", "pil")]
    best = min(timings, key=lambda timing: statistics.median(timing["seconds"]))
    return best | {"versions": versions("torch", "transformers", "pillow")}


if __name__ == "__main__":
    serve(measure)
