"""Times one piece of work on transformers and PEFT, in bf16. Reads it as JSON (see work.go) from
standard input, and prints the timing as JSON."""

import gc
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import peft
import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

Work = dict[str, Any]
Step = Callable[[], int]  # returns the tokens that it handled

LORA = peft.LoraConfig(r=64, lora_alpha=128, lora_dropout=0.05, target_modules="all-linear")
BETA = 0.04
MAX_PIXELS = 262144


class Stopwatch:
    """Times work on a device, whose queue it waits for."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.restart()

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def restart(self) -> None:
        self.start = self.now()

    def elapsed(self) -> float:
        return self.now() - self.start


def load(work: Work) -> PreTrainedModel:
    # A default device taxes every call, so it holds only here.
    with torch.device(work.get("peer_device", work["device"])):
        if "images" in work:
            kind = transformers.AutoModelForImageTextToText
            model = kind.from_pretrained(work["model"], dtype=torch.bfloat16)
        elif "model" in work:
            model = transformers.AutoModelForCausalLM.from_pretrained(work["model"], dtype=torch.bfloat16)
        else:
            config = transformers.AutoConfig.for_model(**work["config"])
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.generation_config = transformers.GenerationConfig(pad_token_id=0)  # nothing stops a sample
    return model


def optimizer_step(model: PreTrainedModel) -> Callable[[], None]:
    trained = [p for p in model.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-5, weight_decay=0, fused=True)

    def step() -> None:
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return step


def random_tokens(model: PreTrainedModel, rows: int, length: int) -> Tensor:
    return torch.randint(1, model.config.get_text_config().vocab_size, (rows, length), device=model.device)


def generate(model: PreTrainedModel, prompts: Tensor, length: int, **options: object) -> Tensor:
    model.eval()
    mask = torch.ones_like(prompts)
    # cuDNN's attention would build a plan for each new length.
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return model.generate(
            prompts, attention_mask=mask, do_sample=True, top_k=0, max_new_tokens=length, **options
        )


def reader(work: Work, backend: str) -> Callable[[list[str]], list[Tensor]]:
    """Returns the way from files to pixel values under pf's defaults, a file to a thread."""
    processor = transformers.AutoImageProcessor.from_pretrained(work["model"], backend=backend)
    if hasattr(processor, "do_image_splitting"):
        processor.do_image_splitting = False
    else:
        processor.size.longest_edge = MAX_PIXELS
    pool = ThreadPoolExecutor(os.cpu_count())

    def read(path: str) -> Tensor:
        return processor(Image.open(path), return_tensors="pt")["pixel_values"]

    return lambda paths: list(pool.map(read, paths))


def preprocess(work: Work, backend: str) -> dict[str, Any]:
    read = reader(work, backend)
    torch.set_num_threads(1)  # the files are shared out already
    watch, setup = Stopwatch(torch.device("cpu")), f"transformers {transformers.__version__}, {backend}"
    return timed(work, lambda: sum(pixels.numel() for pixels in read(work["images"])), watch, setup)


class Eyes:
    """Puts each step's images in place of the first tokens of its prompts."""

    def __init__(self, work: Work, model: PreTrainedModel) -> None:
        self.work, self.model, self.read = work, model, reader(work, "torchvision")
        self.unseen = list(work["images"])

    def look(self) -> None:
        paths, self.unseen = self.unseen[: self.work["prompts"]], self.unseen[self.work["prompts"] :]
        self.pixels = torch.cat(self.read(paths))
        self.features = None if self.work["peer_repeats"] else self.tower(self.pixels)

    def tower(self, pixels: Tensor) -> Tensor:
        with torch.no_grad():
            return torch.stack(self.model.get_image_features(pixels).pooler_output)

    def embed(self, ids: Tensor, samples: Tensor) -> dict[str, Tensor]:
        images = samples // self.work["generations"]
        features = self.tower(self.pixels[images]) if self.features is None else self.features[images]
        text = self.model.get_input_embeddings()(ids[:, features.size(1) :])
        return {"inputs_embeds": torch.cat([features, text], 1)}


def sft(work: Work, model: PreTrainedModel) -> Step:
    ids = random_tokens(model, work["prompts"], work["prompt"] + work["completion"])
    labels = ids.clone()
    labels[:, : work["prompt"]] = -100
    update = optimizer_step(model.train())

    def step() -> int:
        for x, y in zip(ids.split(work["peer_batch"]), labels.split(work["peer_batch"]), strict=True):
            (model(input_ids=x, labels=y, use_cache=False).loss * len(x) / len(ids)).backward()
        update()
        return int(ids.numel())

    return step


def grpo(work: Work, base: PreTrainedModel) -> Step:
    length, size = work["completion"], work["generations"]
    prompts = random_tokens(base, work["prompts"], work["prompt"]).repeat_interleave(size, 0)
    eyes, samples = Eyes(work, base) if "images" in work else None, torch.arange(len(prompts))
    lora = replace(LORA, target_modules=r".*text_model.*_proj") if eyes else LORA
    # An adapter in bf16, like pf's, is faster than PEFT's default of fp32.
    model = peft.get_peft_model(base, lora, autocast_adapter_dtype=False)
    update = optimizer_step(model)

    def logprobs(ids: Tensor, rows: Tensor) -> Tensor:
        inputs = eyes.embed(ids[:, :-1], rows) if eyes else {"input_ids": ids[:, :-1]}
        logits = model(**inputs, logits_to_keep=length, use_cache=False).logits
        return logits.float().log_softmax(-1).gather(-1, ids[:, -length:, None]).squeeze(-1)

    def step() -> int:
        if eyes:
            eyes.look()
        ids = generate(model, prompts, length, **(eyes.embed(prompts, samples) if eyes else {}))
        rewards = (ids[:, -1] % 100).float().view(-1, size)
        advantages = (rewards - rewards.mean(1, keepdim=True)) / (rewards.std(1, keepdim=True) + 1e-4)
        model.train()
        passes = (each.split(work["peer_batch"]) for each in (ids, samples, advantages.view(-1, 1)))
        for x, rows, advantage in zip(*passes, strict=True):
            with torch.no_grad(), model.disable_adapter():
                reference = logprobs(x, rows)
            policy = logprobs(x, rows)
            gap = reference - policy
            losses = -(policy - policy.detach()).exp() * advantage + BETA * (gap.exp() - gap - 1)
            (losses.mean(1).sum() / len(ids)).backward()
        update()
        return int(ids.numel())

    return step


def decode(work: Work, model: PreTrainedModel, watch: Stopwatch) -> Step:
    prompts = random_tokens(model, work["prompts"], work["prompt"])
    untimed = int(work["after_prompts"])

    def restart_at_first_token(ids: Tensor, scores: Tensor) -> Tensor:
        if untimed and ids.shape == prompts.shape:
            watch.restart()
        return scores

    def step() -> int:
        ids = generate(model, prompts, work["completion"], logits_processor=[restart_at_first_token])
        return int(ids[:, work["prompt"] + untimed :].numel())

    return step


def measure(work: Work) -> dict[str, object]:
    if work["kind"] == "preprocess":
        timings = [preprocess(work, backend) for backend in ("torchvision", "pil")]
        return min(timings, key=lambda timing: statistics.median(timing["seconds"]))
    torch.manual_seed(0)
    model = load(work)
    watch = Stopwatch(model.device)
    setup = f"torch {torch.__version__}, transformers {transformers.__version__}, peft {peft.__version__}"
    if work["kind"] == "decode":
        step = decode(work, model, watch)
    else:
        step = {"sft": sft, "grpo": grpo}[work["kind"]](work, model)
        setup += f", {work['peer_batch']} sequences a pass"
    return timed(work, step, watch, setup)


def timed(work: Work, step: Step, watch: Stopwatch, setup: str) -> dict[str, Any]:
    seconds = []
    for _ in range(work["steps"] + 1):
        watch.restart()
        tokens = step()
        seconds.append(watch.elapsed())
    return {"seconds": seconds[1:], "tokens": tokens, "setup": setup}


def main() -> None:
    work = json.load(sys.stdin)
    transformers.logging.disable_progress_bar()
    while True:
        try:
            json.dump(measure(work), sys.stdout)
            return
        except torch.OutOfMemoryError:
            if work["peer_batch"] <= 1:
                sys.exit("out of memory")
        work["peer_batch"] //= 2
        gc.collect()  # of the last attempt's model


if __name__ == "__main__":
    main()
