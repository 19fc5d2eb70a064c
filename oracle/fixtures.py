"""Writes the tiny random models in internal/model/testdata, and what transformers, PEFT and TRL
compute on them in fp32. Run it as `python oracle/fixtures.py`; every run gives the same files.

Each folder is a model with a PEFT LoRA in adapter/. Its expected.safetensors holds

    logits, lora_logits     [tokens, vocabulary]: the first sample, without and with the adapter
    sft.grad.<weight name>  the gradient of sft.loss, unclipped; a tied head is part of the embedding
    grpo.grad.<PEFT key>    the gradient of grpo.losses.grpo

and its expected.json the inputs and the losses. A training loss is taken before its step's update.
"""

import copy
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from accelerate import Accelerator
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoModelForCausalLM,
    GenerationConfig,
    LlamaConfig,
    PreTrainedConfig,
    PreTrainedTokenizerFast,
    Qwen2Config,
    Qwen3Config,
)
from trl import GRPOTrainer

import chat_tokenizer

TESTDATA = Path(__file__).parent.parent / "internal" / "model" / "testdata"

TRAINED_TOKENS = 300
SPARE_ROWS = 5
LINEARS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]

SFT_STEPS = 10
LEARNING_RATE = 1e-3

TEMPERATURE = 0.7
BETA = 0.04
EPSILON = 0.2
EPSILON_HIGH = 0.28
MAX_COMPLETION_LENGTH = 48
LOSS_TYPES = ["grpo", "dapo", "bnpo", "dr_grpo"]

CONVERSATIONS = [
    ("Which organ makes insulin?", "The pancreas does."),
    ("Is 39.5 °C a fever in a 4-year-old?\nA. Yes\nB. No", "It's above 38 °C, so the answer is A."),
    ("Name a loop diuretic.", "Furosemide acts on the thick ascending limb of the loop of Henle."),
]

# Each question with its completions and their rewards.
ROLLOUTS = {
    "Which bone is the longest?": {
        "The femur.": 2.0,
        "The tibia is the longest.": 0.5,
        "Rib": 0.0,
        "It is the femur.": 1.5,
    },
    "What carries oxygen in the blood?": {
        "Haemoglobin in the red cells.": 1.75,
        "Plasma.": 0.25,
        "The iron in haem.": 1.0,
        "Salt": 0.25,
    },
}


@dataclass
class Sample:
    question: str
    reply: str
    prompt: list[int]
    completion: list[int]

    def inputs(self) -> dict[str, Tensor]:
        """Returns what the model takes for the prompt and completion together."""
        return {"input_ids": torch.tensor([self.prompt + self.completion])}


def make_sample(tokenizer: PreTrainedTokenizerFast, question: str, reply: str) -> Sample:
    _, prompt = chat_tokenizer.prompt(tokenizer, question)
    return Sample(question, reply, prompt, [*tokenizer.encode(reply), tokenizer.eos_token_id])


def make_config(family: str, tokenizer: PreTrainedTokenizerFast) -> PreTrainedConfig:
    # No pad_token_id: PyTorch would give that row of the embedding no gradient.
    common = {
        "vocab_size": len(tokenizer) + SPARE_ROWS,
        "num_hidden_layers": 2,
        "intermediate_size": 80,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 1024,
        "initializer_range": 0.1,  # large enough that attention is far from uniform
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    if family == "llama":
        # Wavelengths of 6, 20, 63, 199, … tokens: one is kept, two are blended and the rest stretched.
        rope = {
            "rope_type": "llama3",
            "rope_theta": 1e4,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        }
        return LlamaConfig(
            hidden_size=48,
            head_dim=16,
            tie_word_embeddings=True,
            rms_norm_eps=1e-5,
            rope_parameters=rope,
            **common,
        )
    rope = {"rope_type": "default", "rope_theta": 1e6}
    if family == "qwen2":
        return Qwen2Config(hidden_size=64, tie_word_embeddings=False, rope_parameters=rope, **common)
    return Qwen3Config(hidden_size=48, head_dim=32, tie_word_embeddings=True, rope_parameters=rope, **common)


def make_model(family: str, tokenizer: PreTrainedTokenizerFast) -> nn.Module:
    model = AutoModelForCausalLM.from_config(make_config(family, tokenizer), dtype=torch.float32)
    for name, weight in model.named_parameters():
        if name.endswith("norm.weight"):
            nn.init.uniform_(weight, 0.5, 1.5)
        elif name.endswith(".bias"):
            nn.init.normal_(weight, std=0.2)
    model.generation_config = GenerationConfig(eos_token_id=tokenizer.eos_token_id)
    if family == "qwen2":
        # As in Qwen's own files: a second stop id, and sampling settings that must be ignored.
        stops = [tokenizer.eos_token_id, tokenizer.pad_token_id]
        model.generation_config = GenerationConfig(eos_token_id=stops, do_sample=True, top_k=1)
    return model


def make_adapter(model: nn.Module, targets: str | list[str]) -> PeftModel:
    config = LoraConfig(r=4, lora_alpha=8, lora_dropout=0.0, target_modules=targets, task_type="CAUSAL_LM")
    adapted = get_peft_model(copy.deepcopy(model), config)
    adapted.peft_config["default"].target_modules = targets  # PEFT made it a set, saved in any order
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            nn.init.normal_(weight, std=0.05)
    return adapted


def logits(model: nn.Module, sample: Sample) -> Tensor:
    """Returns [tokens, vocabulary] for the prompt and completion together."""
    return model(**sample.inputs()).logits[0]


def completion_logprobs(model: nn.Module, sample: Sample) -> Tensor:
    scores = logits(model, sample)[len(sample.prompt) - 1 : -1] / TEMPERATURE
    return scores.log_softmax(-1)[range(len(sample.completion)), sample.completion]


def padded(rows: list[Any], value: int = 0) -> Tensor:
    return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True, padding_value=value)


def gradients(model: nn.Module, loss: Tensor, prefix: str) -> dict[str, Tensor]:
    """Returns the gradient of each trained weight, under the name that it is saved by."""
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    values = torch.autograd.grad(loss, list(trained.values()))
    names = [name.replace(".default", "").replace(".language_model", "") for name in trained]
    return {prefix + name: value for name, value in zip(names, values, strict=True)}


def sft_loss(model: nn.Module, samples: list[Sample]) -> Tensor:
    """Returns transformers' own loss: the mean over all completion tokens."""
    ids = [s.prompt + s.completion for s in samples]
    return model(
        input_ids=padded(ids),
        attention_mask=padded([[1] * len(row) for row in ids]),
        labels=padded([[-100] * len(s.prompt) + s.completion for s in samples], -100),
    ).loss


def sft_run(model: nn.Module, loss_of: Callable[[nn.Module], Tensor]) -> dict[str, list[float]]:
    """Trains a copy of the model. Gradient norms are those before clipping."""
    model = copy.deepcopy(model)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=LEARNING_RATE, betas=(0.9, 0.999), eps=1e-8, weight_decay=0)
    run: dict[str, list[float]] = {"losses": [], "grad_norms": []}
    for _ in range(SFT_STEPS):
        optimizer.zero_grad()
        loss = loss_of(model)
        loss.backward()
        run["losses"].append(loss.item())
        run["grad_norms"].append(nn.utils.clip_grad_norm_(trained, 1.0).item())
        optimizer.step()
    return run


def trl_loss(loss_type: str, logprobs: Tensor, inputs: dict[str, Tensor]) -> tuple[Tensor, dict[str, float]]:
    """Returns TRL's loss and metrics for these log-probabilities, through a stand-in for its trainer."""
    trainer = SimpleNamespace(
        _get_per_token_logps_and_entropies=lambda *_, **__: (logprobs, torch.zeros_like(logprobs), None),
        _metrics={"eval": defaultdict(list)},
        _entropy_bonus_enabled=False,
        accelerator=Accelerator(cpu=True),
        # The method's KL is plain k3, not weighted by the importance ratio.
        args=SimpleNamespace(delta=None, use_bias_correction_kl=False),
        model=SimpleNamespace(training=False),
        loss_type=loss_type,
        beta=BETA,
        epsilon_low=EPSILON,
        epsilon_high=EPSILON_HIGH,
        max_completion_length=MAX_COMPLETION_LENGTH,
        importance_sampling_level="token",
        top_entropy_quantile=1.0,
        off_policy_mask_threshold=None,
        aux_loss_enabled=False,
        use_vllm=False,
    )
    loss = GRPOTrainer._compute_loss(trainer, None, inputs)
    names = ["kl", "clip_ratio/low_mean", "clip_ratio/high_mean"]
    return loss, {name: trainer._metrics["eval"][name][0] for name in names}


def grpo(model: PeftModel, samples: Sequence[Sample]) -> tuple[dict[str, Any], Tensor]:
    """Returns the record of one GRPO batch, and its loss of type grpo."""
    rewards = torch.tensor([list(replies.values()) for replies in ROLLOUTS.values()])
    advantages = (rewards - rewards.mean(1, keepdim=True)) / (rewards.std(1, keepdim=True) + 1e-4)

    logprobs = [completion_logprobs(model, s) for s in samples]
    with torch.no_grad(), model.disable_adapter():
        reference = [completion_logprobs(model, s) for s in samples]
    # Each ratio is well clear of both bounds, so that rounding cannot change which tokens clip.
    ratios = torch.tensor([0.6, 0.75, 0.9, 1.0, 1.1, 1.24, 1.35, 1.6])
    old = [row.detach() - ratios[torch.randint(len(ratios), row.shape)].log() for row in logprobs]

    mask = padded([[1] * len(s.completion) for s in samples])
    inputs = {
        "prompt_ids": padded([s.prompt for s in samples]),
        "prompt_mask": padded([[1] * len(s.prompt) for s in samples]),
        "completion_ids": padded([s.completion for s in samples]),
        "completion_mask": mask,
        "num_items_in_batch": mask.sum(),
        "advantages": advantages.flatten(),
        "old_per_token_logps": padded(old),
        "ref_per_token_logps": padded(reference),
    }
    results = {loss_type: trl_loss(loss_type, padded(logprobs), inputs) for loss_type in LOSS_TYPES}
    loss, metrics = results["grpo"]
    assert all(value > 0 for value in metrics.values()), "tokens must clip on both sides"
    assert mask.size(1) < MAX_COMPLETION_LENGTH

    size = rewards.size(1)
    groups = [
        {
            "prompt": samples[start].prompt,
            "completions": [s.completion for s in samples[start : start + size]],
            "rewards": rewards[i].tolist(),
            "advantages": advantages[i].tolist(),
            "logprobs": [row.tolist() for row in logprobs[start : start + size]],
            "old_logprobs": [row.tolist() for row in old[start : start + size]],
            "ref_logprobs": [row.tolist() for row in reference[start : start + size]],
        }
        for i, start in enumerate(range(0, len(samples), size))
    ]
    record = {
        "temperature": TEMPERATURE,
        "beta": BETA,
        "epsilon": EPSILON,
        "epsilon_high": EPSILON_HIGH,
        "max_completion_length": MAX_COMPLETION_LENGTH,
        "losses": {loss_type: value.item() for loss_type, (value, _) in results.items()},
        "metrics": metrics,
        "groups": groups,
    }
    return record, loss


def write_expected(
    folder: Path,
    adapted: PeftModel,
    model: nn.Module,
    samples: Sequence[Sample],
    rollouts: Sequence[Sample],
    loss_of: Callable[[nn.Module], Tensor],
) -> dict[str, Any]:
    """Writes the adapter and expected.safetensors, and returns the content of expected.json."""
    adapted.save_pretrained(folder / "adapter")
    (folder / "adapter" / "README.md").unlink()
    loss = loss_of(model)
    grpo_record, grpo_loss = grpo(adapted, rollouts)
    tensors = {
        "logits": logits(model, samples[0]),
        "lora_logits": logits(adapted, samples[0]),
        **gradients(model, loss, "sft.grad."),
        **gradients(adapted, grpo_loss, "grpo.grad."),
    }
    save_file({name: t.detach().contiguous() for name, t in tensors.items()}, folder / "expected.safetensors")
    return {
        "samples": [asdict(s) for s in samples],
        "sft": {
            "loss": loss.item(),
            "learning_rate": LEARNING_RATE,
            "full": sft_run(model, loss_of),
            "lora": sft_run(adapted, loss_of),
        },
        "grpo": grpo_record,
    }


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=indent) + "\n", encoding="utf-8")


def write_fixture(family: str, style: chat_tokenizer.Style) -> None:
    torch.manual_seed(0)
    texts = [f"user\n{question}\nassistant\n{reply}" for question, reply in CONVERSATIONS]
    tokenizer = chat_tokenizer.train(style, texts, TRAINED_TOKENS)
    model = make_model(family, tokenizer)
    adapted = make_adapter(model, LINEARS)

    folder = TESTDATA / family
    shutil.rmtree(folder, ignore_errors=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    samples = [make_sample(tokenizer, question, reply) for question, reply in CONVERSATIONS]
    rollouts = [make_sample(tokenizer, q, reply) for q, replies in ROLLOUTS.items() for reply in replies]
    expected = write_expected(folder, adapted, model, samples, rollouts, partial(sft_loss, samples=samples))
    write_json(folder / "expected.json", expected)


if __name__ == "__main__":
    torch.set_num_threads(1)  # sums in one order
    write_fixture("llama", "smollm2")
    write_fixture("qwen2", "qwen2")
    write_fixture("qwen3", "qwen3")
