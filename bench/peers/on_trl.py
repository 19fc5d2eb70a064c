"""Trains with TRL's SFTTrainer and GRPOTrainer. Options go to their configs, but for these:

batch  the sequences in a pass, halved until they fit the GPU
plain  true for transformers' own Trainer in place of SFTTrainer
"""

import copy
import gc
import math
import sys
import tempfile
from typing import Any

import datasets
import peft
import tokenizers
import torch
import transformers
import trl
from transformers import PreTrainedModel, Trainer

from models import device, load, now, see_as_pf_does
from timing import Job, Timing, serve, versions


class Meter(transformers.TrainerCallback):  # type: ignore[misc]
    """Times steps, and counts what really goes through the model with a gradient."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.seconds: list[float] = []
        self.tokens = self.sequences = 0
        model.base_model.register_forward_pre_hook(self.count, with_kwargs=True)

    def count(self, _module: object, _args: object, inputs: dict[str, Any]) -> None:
        if not torch.is_grad_enabled():
            return
        if (mask := inputs.get("attention_mask")) is not None:
            self.tokens += mask.sum()
            self.sequences += len(mask)
        else:  # padding-free
            self.tokens += inputs["position_ids"].numel()
            self.sequences += (inputs["position_ids"] == 0).sum()

    def on_step_begin(self, *_args: object, **_kwargs: object) -> None:
        self.start = now()

    def on_step_end(self, *_args: object, **_kwargs: object) -> None:
        self.seconds.append(now() - self.start)


def processor_for(job: Job, model: PreTrainedModel) -> Any:  # noqa: ANN401
    if "image" in job["rows"][0]:
        processor = transformers.AutoProcessor.from_pretrained(job["model"])
        see_as_pf_does(processor.image_processor)
        return processor
    if "model" in job:
        return transformers.AutoTokenizer.from_pretrained(job["model"])
    # Random weights have no language, so each token is spelled as its id.
    ids = {"[end]": 0} | {str(n): n for n in range(1, model.config.vocab_size)}
    numbers = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, unk_token="[end]"))
    numbers.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=numbers, eos_token="[end]", pad_token="[end]"
    )


def sft(job: Job, model: PreTrainedModel, settings: dict[str, Any]) -> Trainer:
    rows = datasets.Dataset.from_list(
        [
            {"input_ids": row["prompt"] + row["reply"], "labels": [-100] * len(row["prompt"]) + row["reply"]}
            for row in job["rows"]
        ]
    )
    tokenizer = processor_for(job, model)
    if settings.pop("plain", False):
        collator = transformers.DataCollatorForSeq2Seq(tokenizer)
        return Trainer(model, transformers.TrainingArguments(**settings), collator, rows)
    config = trl.SFTConfig(max_length=None, **settings)
    return trl.SFTTrainer(model, config, train_dataset=rows, processing_class=tokenizer)


def grpo(job: Job, model: PreTrainedModel, settings: dict[str, Any]) -> Trainer:
    def asked(row: dict[str, Any]) -> dict[str, object]:
        if "question" not in row:
            return {"prompt": " ".join(map(str, row["prompt"]))}
        image = {"image": row["image"]} if "image" in row else {}
        return {"prompt": [{"role": "user", "content": row["question"]}], **image}

    def reward(completion_ids: list[list[int]], **_: object) -> list[float]:
        return [float(ids[-1] % 100) for ids in completion_ids]

    rows = datasets.Dataset.from_list([asked(row) for row in job["rows"]])
    targets = "all-linear"  # which leaves out the head, as pf does
    if "image" in rows.features:
        rows, targets = rows.cast_column("image", datasets.Image()), r".*text_model.*_proj"
    config = trl.GRPOConfig(
        num_generations=job["generations"],
        max_completion_length=job["completion"],
        generation_kwargs={"min_new_tokens": job["completion"]},
        beta=job["beta"],
        loss_type="grpo",
        use_bias_correction_kl=False,
        **settings,
    )
    processor = processor_for(job, model)
    adapter = peft.LoraConfig(**job["lora"], target_modules=targets)
    # An adapter in bf16, like pf's, is faster than PEFT's default of fp32.
    model = peft.get_peft_model(model, adapter, autocast_adapter_dtype=False)
    return trl.GRPOTrainer(model, reward, config, rows, processing_class=processor)


def train(job: Job) -> Timing:
    job = copy.deepcopy(job)
    model = load(job)
    meter, batch = Meter(model), job["options"].pop("batch")
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "output_dir": folder,
            "max_steps": job["runs"],
            "per_device_train_batch_size": batch,
            "gradient_accumulation_steps": math.ceil(job["prompts"] * max(job["generations"], 1) / batch),
            "learning_rate": job["learning_rate"],
            "optim": "adamw_torch_fused",
            "use_cpu": model.device.type == "cpu",
            "bf16": False,  # the weights are bf16 already, and autocast only costs
            "activation_checkpointing": False,
            "logging_steps": 1,
            "save_strategy": "no",
            "report_to": "none",
            "disable_tqdm": True,
        }
        trainer = {"sft": sft, "grpo": grpo}[job["kind"]](job, model, settings | job["options"])
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.add_callback(meter)
        trainer.train()
    steps = trainer.state.global_step
    return {
        "seconds": meter.seconds,
        "tokens": int(meter.tokens) // steps,
        "sequences": int(meter.sequences) // steps,
        "trained": sum(p.numel() for group in trainer.optimizer.param_groups for p in group["params"]),
        "updates": steps,
        "first_loss": trainer.state.log_history[0]["loss"],
        "device": device(model) + f", {batch} sequences a pass",
        "versions": versions("torch", "transformers", "peft", "trl"),
    }


def warm_up(job: Job) -> None:
    """Has PyTorch and the trainer import and set up what they will need, on a tiny model."""
    config = {"model_type": "qwen2", "vocab_size": 64, "hidden_size": 64, "intermediate_size": 64}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    tiny = {"config": config, "rows": [{"prompt": [1, 2], "reply": [3]}], "prompts": 1, "completion": 2}
    tiny |= {"generations": min(job["generations"], 2), "options": job["options"] | {"batch": 1}}
    train({key: value for key, value in job.items() if key != "model"} | tiny)


def measure(job: Job) -> Timing:
    if job["runs"] == 1:
        warm_up(job)
    while True:
        try:
            return train(job)
        except torch.OutOfMemoryError:
            if job["options"]["batch"] <= 1:
                sys.exit("out of memory")
        job["options"]["batch"] //= 2
        gc.collect()  # of the last attempt's model


if __name__ == "__main__":
    serve(measure)
