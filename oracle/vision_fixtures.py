"""Writes the tiny vision-language models in internal/model/testdata, as fixtures.py does the others.

qwen2_5_vl has its files as Qwen published them, and smolvlm as transformers writes them now. In
expected.json, each sample and group also has its question and its images, which lie in
testdata/images. A sample has its text and positions too, and some of its pixel values.
"""

import shutil
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers import (
    AutoModelForImageTextToText,
    GenerationConfig,
    Idefics3Config,
    Idefics3ImageProcessorPil,
    Idefics3Processor,
    PreTrainedConfig,
    PreTrainedTokenizerFast,
    ProcessorMixin,
    Qwen2_5_VLConfig,
)

import chat_tokenizer
import fixtures
from fixtures import CONVERSATIONS, ROLLOUTS, TESTDATA, write_json
from transformers_says import load_processor, process, some_pixels

IMAGES = TESTDATA / "images"
SIZES = {"wide.png": (131, 70), "tall.png": (50, 98), "small.png": (23, 17)}
# The images of each conversation and then of each rollout's question. One of each has none.
SHOWN = [["wide.png", "tall.png"], [], ["small.png"], ["tall.png", "wide.png"], []]
TRAINED_TOKENS = 400
# What the trace of a test's pipeline is made of, so that it takes few tokens.
TRACE = "<finding>opacity</finding>, so <support>option A</support> <refute>option</refute> <answer></answer>"

QWEN_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
QWEN_TEMPLATE = r"""{%- for turn in messages %}
    {{- '<|im_start|>' ~ turn.role ~ '\n' }}
    {%- for part in turn.content %}
        {{- '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}
    {%- endfor %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{{- '<|im_start|>assistant\n' if add_generation_prompt else '' }}
"""

SMOL_TOKENS = ["<global-img>", *(f"<row_{r}_col_{c}>" for r in (1, 2, 3) for c in (1, 2, 3))]
SMOL_TOKENS += ["<fake_token_around_image>", "<image>", "<end_of_utterance>"]
SMOL_TEMPLATE = r"""{{- '<|im_start|>' }}
{%- for turn in messages %}
    {{- turn.role | capitalize ~ (':' if turn.content[0].type == 'image' else ': ') }}
    {%- for part in turn.content %}
        {{- '<image>' if part.type == 'image' else part.text }}
    {%- endfor %}
    {{- '<end_of_utterance>\n' }}
{%- endfor %}
{{- 'Assistant:' if add_generation_prompt else '' }}
"""

DECODER = {
    "hidden_size": 48,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "num_key_value_heads": 1,
    "max_position_embeddings": 2048,
    "bos_token_id": None,
}


@dataclass
class Sample(fixtures.Sample):
    images: list[str]
    text: str

    def __post_init__(self) -> None:
        self.processed: dict[str, Tensor] = {}

    def inputs(self) -> dict[str, Tensor]:
        inputs = self.processed | super().inputs()
        if "mm_token_type_ids" in inputs:
            inputs["mm_token_type_ids"] = nn.functional.pad(
                inputs["mm_token_type_ids"], (0, len(self.completion))
            )
        return inputs


def draw_images() -> None:
    IMAGES.mkdir(exist_ok=True)
    for n, (name, (width, height)) in enumerate(SIZES.items()):
        y, x = np.mgrid[:height, :width]
        channels = [x * 2 + y * n, (x // 9 + y // 7) % 2 * 255, (x - 20) ** 2 // 16 + y * 3]
        Image.fromarray(np.stack(channels, -1).astype(np.uint8)).save(IMAGES / name, optimize=True)


def make_sample(processor: ProcessorMixin, question: str, reply: str, images: list[str]) -> Sample:
    text, processed = process(processor, question, [str(IMAGES / name) for name in images])
    completion = [*processor.tokenizer.encode(reply), processor.tokenizer.eos_token_id]
    sample = Sample(question, reply, processed["input_ids"][0].tolist(), completion, images, text)
    del processed["attention_mask"]
    sample.processed = processed
    return sample


def positions(model: nn.Module, sample: Sample) -> list[list[int]]:
    inputs = sample.inputs()
    if "image_grid_thw" not in inputs:
        return [[i, i, i] for i in range(inputs["input_ids"].size(1))]
    names = ["input_ids", "mm_token_type_ids", "image_grid_thw"]
    by_axis, _ = model.model.get_rope_index(**{name: inputs[name] for name in names})
    return [position.tolist() for position in by_axis[:, 0].T]


def sft_loss(model: nn.Module, samples: list[Sample]) -> Tensor:
    sums = [
        nn.functional.cross_entropy(
            fixtures.logits(model, s)[len(s.prompt) - 1 : -1], torch.tensor(s.completion), reduction="sum"
        )
        for s in samples
    ]
    return torch.stack(sums).sum() / sum(len(s.completion) for s in samples)


def make_tokenizer(style: chat_tokenizer.Style, special: list[str]) -> PreTrainedTokenizerFast:
    texts = [f"{question}\n\n{reply} {TRACE}" for question, reply in CONVERSATIONS]
    tokenizer = chat_tokenizer.train(style, texts, TRAINED_TOKENS)
    tokenizer.add_tokens(special, special_tokens=True)
    return tokenizer


def save_model(family: str, config: PreTrainedConfig, stop: int) -> None:
    model = AutoModelForImageTextToText.from_config(config, dtype=torch.float32)
    for name, weight in model.named_parameters():
        if name.endswith(".bias"):
            nn.init.normal_(weight, std=0.2)
        elif weight.dim() == 1:
            nn.init.uniform_(weight, 0.5, 1.5)
        else:
            nn.init.normal_(weight, std=0.7 / weight[0].numel() ** 0.5)
    model.generation_config = GenerationConfig(eos_token_id=stop)
    model.to(torch.bfloat16).save_pretrained(TESTDATA / family)


def write_qwen(family: str) -> None:
    folder, tokenizer = TESTDATA / family, make_tokenizer("qwen2", QWEN_TOKENS)
    names = ["vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id"]
    config = {
        "architectures": ["Qwen2_5_VLForConditionalGeneration"],
        "model_type": "qwen2_5_vl",
        **DECODER,
        "vocab_size": len(tokenizer) + fixtures.SPARE_ROWS,
        "eos_token_id": tokenizer.eos_token_id,
        "rms_norm_eps": 1e-6,
        "rope_theta": 1e3,  # low, so that the last axis turns too
        "rope_scaling": {"type": "mrope", "mrope_section": [2, 3, 3]},
        "tie_word_embeddings": True,
        "torch_dtype": "bfloat16",
        **dict(zip(names, tokenizer.convert_tokens_to_ids(QWEN_TOKENS), strict=True)),
        "vision_config": {
            "depth": 2,
            "hidden_size": 32,
            "intermediate_size": 44,
            "num_heads": 2,
            "out_hidden_size": DECODER["hidden_size"],
            "window_size": 56,
            "fullatt_block_indexes": [1],
        },
    }
    folder.mkdir()
    write_json(folder / "config.json", config)
    save_model(family, Qwen2_5_VLConfig.from_pretrained(folder), tokenizer.eos_token_id)
    write_json(folder / "config.json", config, indent=2)
    tokenizer.chat_template = None
    tokenizer.save_pretrained(folder)
    write_json(folder / "chat_template.json", {"chat_template": QWEN_TEMPLATE}, indent=2)
    preprocessor = {
        "min_pixels": 3136,
        "max_pixels": 12845056,
        "patch_size": 14,
        "temporal_patch_size": 2,
        "merge_size": 2,
        "image_mean": [0.48145466, 0.4578275, 0.40821073],
        "image_std": [0.26862954, 0.26130258, 0.27577711],
        "image_processor_type": "Qwen2VLImageProcessor",
        "processor_class": "Qwen2_5_VLProcessor",
    }
    write_json(folder / "preprocessor_config.json", preprocessor, indent=2)


def write_smol(family: str) -> None:
    tokenizer = make_tokenizer("smollm2", SMOL_TOKENS)
    tokenizer.eos_token = "<end_of_utterance>"
    config = Idefics3Config(
        text_config={
            **DECODER,
            "model_type": "llama",
            "vocab_size": len(tokenizer) + fixtures.SPARE_ROWS,
            "rope_theta": 1e5,
        },
        vision_config={
            "hidden_size": 32,
            "intermediate_size": 48,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "image_size": 64,
            "patch_size": 8,
        },
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        scale_factor=2,
    )
    save_model(family, config, tokenizer.eos_token_id)
    images = Idefics3ImageProcessorPil(size={"longest_edge": 192}, max_image_size={"longest_edge": 64})
    processor = Idefics3Processor(images, tokenizer, image_seq_len=16, chat_template=SMOL_TEMPLATE)
    processor.save_pretrained(TESTDATA / family)


def write_expected(family: str, decoder: str) -> None:
    folder = TESTDATA / family
    model = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    model.name_or_path = model.config.name_or_path = ""
    for name, weight in model.named_parameters():
        weight.requires_grad = decoder in name or "lm_head" in name
    adapted = fixtures.make_adapter(model, rf".*{decoder}.*\.({'|'.join(fixtures.LINEARS)})")
    processor = load_processor(str(folder))
    processor.image_processor.do_image_splitting = False

    asked = list(zip(ROLLOUTS, SHOWN[len(CONVERSATIONS) :], strict=True))
    samples = [make_sample(processor, q, reply, SHOWN[i]) for i, (q, reply) in enumerate(CONVERSATIONS)]
    rollouts = [make_sample(processor, q, reply, images) for q, images in asked for reply in ROLLOUTS[q]]
    loss_of = partial(sft_loss, samples=samples)
    expected = fixtures.write_expected(folder, adapted, model, samples, rollouts, loss_of)
    for group, (question, images) in zip(expected["grpo"]["groups"], asked, strict=True):
        group |= {"question": question, "images": images}

    def describe(sample: Sample) -> dict[str, Any]:
        return {"positions": positions(model, sample), "pixels": some_pixels(sample.processed)}

    for record, sample in zip(expected["samples"], samples, strict=True):
        record |= describe(sample)
    if family == "smolvlm":
        processor.image_processor.do_image_splitting = True
        split = make_sample(processor, *CONVERSATIONS[0], SHOWN[0])
        expected["split"] = {**expected["samples"][0], "prompt": split.prompt, **describe(split)}
        expected["split"]["last_logits"] = fixtures.logits(model, split)[-1].tolist()
    write_json(folder / "expected.json", expected)


if __name__ == "__main__":
    torch.set_num_threads(1)  # sums in one order
    draw_images()
    for family, write, decoder in [
        ("qwen2_5_vl", write_qwen, "language_model"),
        ("smolvlm", write_smol, "text_model"),
    ]:
        torch.manual_seed(0)
        shutil.rmtree(TESTDATA / family, ignore_errors=True)
        write(family)
        write_expected(family, decoder)
