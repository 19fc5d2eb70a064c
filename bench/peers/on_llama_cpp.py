"""Decodes a batch of sequences greedily with llama.cpp. Options, but for dtype, go to its context."""

import math
import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version

import llama_cpp as llama
import numpy as np

from timing import CHECKED_TOKENS, Decoded, Job, Logits, Timing, decoding, serve, versions


def load(job: Job) -> object:
    llama._logger.set_verbose(False)
    llama.llama_backend_init()
    with tempfile.NamedTemporaryFile(suffix=".gguf") as file:
        convert = [sys.executable, "oracle/to_gguf.py", job["model"], file.name, job["options"].pop("dtype")]
        subprocess.run(convert, check=True)
        return llama.llama_model_load_from_file(file.name.encode(), llama.llama_model_default_params())


def measure(job: Job) -> Timing:
    # conda-forge's build, and many a wheel, is for the oldest x86.
    built_for = llama.llama_print_system_info().decode()
    if "AVX2 = 1" not in built_for and "NEON = 1" not in built_for:
        sys.exit(f"llama-cpp-python {version('llama-cpp-python')} was not compiled for this CPU")
    model, prompts, threads = load(job), [row["prompt"] for row in job["rows"]], os.cpu_count()
    sequences, length = len(prompts), job["prompt"]
    settings = llama.llama_context_default_params()
    settings.n_seq_max, settings.n_batch = sequences, sequences * length
    settings.n_ctx = sequences * math.ceil((length + job["completion"]) / 256) * 256  # as it pads them
    settings.n_threads = settings.n_threads_batch = threads
    for name, value in job["options"].items():
        getattr(settings, name)  # ctypes would take any name
        setattr(settings, name, value)
    context = llama.llama_init_from_model(model, settings)
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
    batch = llama.llama_batch_init(settings.n_batch, 0, 1)

    def extend(texts: list[list[int]], start: int) -> Logits:
        """Adds tokens to each sequence, and returns a view of the logits that follow."""
        n = 0
        for sequence, tokens in enumerate(texts):
            for i, token in enumerate(tokens):
                batch.token[n], batch.pos[n], batch.logits[n] = token, start + i, i == len(tokens) - 1
                batch.n_seq_id[n], batch.seq_id[n][0] = 1, sequence
                n += 1
        batch.n_tokens = n
        if status := llama.llama_decode(context, batch):
            sys.exit(f"llama_decode returned {status}")
        return np.ctypeslib.as_array(llama.llama_get_logits(context), (sequences, vocabulary))

    def run() -> Decoded:
        llama.llama_memory_clear(llama.llama_get_memory(context), False)
        start = time.perf_counter()
        logits = extend(prompts, 0)
        first, kept, drawn = time.perf_counter(), [logits.copy()], len(logits)
        for position in range(length, length + job["completion"] - 1):
            logits = extend(logits.argmax(1, keepdims=True).tolist(), position)
            drawn += len(logits)
            if len(kept) < CHECKED_TOKENS:
                kept.append(logits.copy())
        return Decoded(drawn, first - start, time.perf_counter() - start, kept)

    extend([prompt[:1] for prompt in prompts], 0)  # reads the weights in
    device = f"{threads} threads, {built_for.replace(' = 1 |', '').strip().removeprefix('CPU : ')}"
    return decoding(job, run) | {"device": device, "versions": versions("llama-cpp-python")}


if __name__ == "__main__":
    serve(measure)
