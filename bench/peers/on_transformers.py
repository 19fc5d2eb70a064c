"""Decodes with transformers' generate. Options go to it."""

import torch
import transformers
from torch import Tensor

from models import device, load, now
from timing import Job, Timing, decoding, serve, versions


def measure(job: Job) -> Timing:
    model = load(job)
    model.generation_config = transformers.GenerationConfig(pad_token_id=0)  # nothing stops a sample
    prompts = torch.tensor([row["prompt"] for row in job["rows"]], device=model.device)
    options = job["options"] | ({} if job["greedy"] else {"do_sample": True, "top_k": 0})

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def run(prompts: Tensor = prompts, n: int = job["completion"]) -> tuple[list[list[int]], float, float]:
        start, first = now(), 0.0

        def note_first_token(_: Tensor, scores: Tensor) -> Tensor:
            nonlocal first
            first = first or now()
            return scores

        ids = model.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            max_new_tokens=n,
            disable_compile=True,
            logits_processor=[note_first_token],
            **options,
        )
        return ids[:, prompts.size(1) :].tolist(), first - start, now() - start

    run(prompts[:, :4], 3)  # a first call imports and sets up much
    return decoding(job, run) | {"device": device(model), "versions": versions("torch", "transformers")}


if __name__ == "__main__":
    serve(measure)
