"""Decodes with transformers' generate. Options go to it."""

import torch
import transformers
from torch import Tensor

from models import device, load, now
from timing import CHECKED_TOKENS, Decoded, Job, Timing, decoding, serve, versions


def measure(job: Job) -> Timing:
    model = load(job)
    model.generation_config = transformers.GenerationConfig(pad_token_id=0)  # nothing stops a sample
    prompts = torch.tensor([row["prompt"] for row in job["rows"]], device=model.device)
    options = job["options"] | ({} if job["greedy"] else {"do_sample": True, "top_k": 0})

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def run(prompts: Tensor = prompts, n: int = job["completion"]) -> Decoded:
        start, first = now(), 0.0
        logits: list[Tensor] = []

        def watch(_: Tensor, scores: Tensor) -> Tensor:
            nonlocal first
            first = first or now()
            if len(logits) < CHECKED_TOKENS:
                logits.append(scores)
            return scores

        ids = model.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            max_new_tokens=n,
            disable_compile=True,
            logits_processor=[watch],
            **options,
        )
        last, tokens = now(), ids.numel() - prompts.numel()
        return Decoded(tokens, first - start, last - start, [step.cpu().numpy() for step in logits])

    run(prompts[:, :4], 3)  # a first call imports and sets up much
    return decoding(job, run) | {"device": device(model), "versions": versions("torch", "transformers")}


if __name__ == "__main__":
    serve(measure)
