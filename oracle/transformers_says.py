"""Runs a model folder in transformers, in fp32, for the slow tests to compare with.

    transformers_says.py greedy FOLDER N   for each prompt, the text of up to N greedy tokens
    transformers_says.py logits FOLDER     for each list of ids, the last token's logits
    transformers_says.py peft FOLDER       the same, from FOLDER/base and FOLDER/adapter
    transformers_says.py look FOLDER       for each {"question", "images", "split"}, the ids and every 101st
                                           pixel value from the folder's processor, and the last logits
    transformers_says.py peft-look FOLDER  the same, from FOLDER/base and FOLDER/adapter

Standard input is a JSON list, and so is standard output.
"""

import json
import sys
import warnings
from typing import Any

import torch
from peft import PeftModel
from PIL import Image
from transformers import (
    AutoImageProcessor,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerFast,
    ProcessorMixin,
)

PIXEL_STRIDE = 101


def load(folder: str, kind: type[AutoModelForCausalLM] = AutoModelForCausalLM) -> PreTrainedModel:
    model, report = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not any(report.values()), report
    return model


def load_processor(folder: str) -> ProcessorMixin:
    """Returns a folder's processor, resizing with Pillow as the models' authors did."""
    processor = AutoProcessor.from_pretrained(folder)
    processor.image_processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
    return processor


def process(
    processor: ProcessorMixin, question: str, paths: list[str]
) -> tuple[str, dict[str, torch.Tensor]]:
    """Returns the text of a prompt, and what a model takes for it."""
    content = [*({"type": "image"} for _ in paths), {"type": "text", "text": question}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    images = [Image.open(path) for path in paths]
    return text, dict(processor(text=[text], images=images or None, return_tensors="pt"))


def some_pixels(inputs: dict[str, torch.Tensor]) -> list[float]:
    pixels = inputs.get("pixel_values", torch.zeros(0)).flatten()[::PIXEL_STRIDE]
    return [round(value, 4) for value in pixels.tolist()]


def look(
    model: PreTrainedModel, processor: ProcessorMixin, question: str, images: list[str], split: bool | None
) -> dict[str, Any]:
    if split is not None:
        processor.image_processor.do_image_splitting = split
    _, inputs = process(processor, question, images)
    return {
        "prompt": inputs["input_ids"][0].tolist(),
        "pixels": some_pixels(inputs),
        "last_logits": model(**inputs, logits_to_keep=1).logits[0, -1].tolist(),
    }


def greedy(folder: str, limit: int, prompts: list[str]) -> list[str]:
    # AutoTokenizer would replace the pre-tokenizer of tokenizer.json with its own.
    model, tokenizer = load(folder), PreTrainedTokenizerFast.from_pretrained(folder)
    texts = []
    for prompt in prompts:
        inputs = tokenizer(prompt, add_special_tokens=False, return_tensors="pt")
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=limit)
        texts.append(tokenizer.decode(ids[0, inputs["input_ids"].size(1) :], skip_special_tokens=True))
    return texts


def main(command: str, folder: str, limit: str = "0") -> list[Any]:
    inputs = json.load(sys.stdin)
    if command == "greedy":
        return greedy(folder, int(limit), inputs)
    kind = AutoModelForImageTextToText if command.endswith("look") else AutoModelForCausalLM
    if command.startswith("peft"):
        warnings.filterwarnings("error", message=".*adapter keys.*")  # PEFT only warns of a mismatch
        model = PeftModel.from_pretrained(load(f"{folder}/base", kind), f"{folder}/adapter")
        folder += "/base"
    else:
        model = load(folder, kind)
    if command.endswith("look"):
        processor = load_processor(folder)
        return [look(model, processor, **asked) for asked in inputs]
    assert AutoTokenizer.from_pretrained(folder).chat_template
    return [model(torch.tensor([ids])).logits[0, -1].tolist() for ids in inputs]


if __name__ == "__main__":
    with torch.no_grad():
        json.dump(main(*sys.argv[1:]), sys.stdout)
