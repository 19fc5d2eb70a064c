"""Prints, as JSON, what a model's vision tower makes of images of noise.

Usage: tower_says.py FOLDER ROWSxCOLS..., with each image's size in patches.
internal/encoder's tests make the same noise, and its testdata holds the output for the tiny models.
"""

import json
import sys

import torch
from torch import Tensor
from transformers import AutoModelForImageTextToText, PreTrainedModel, logging


def noise(rows: int, cols: int, patch_len: int) -> Tensor:
    i = torch.arange(rows * cols * patch_len)
    return ((i * i + rows) % 509 / 256 - 1).view(rows * cols, patch_len)


def features(model: PreTrainedModel, rows: int, cols: int) -> Tensor:
    config = model.config.vision_config
    side = config.patch_size
    if model.config.model_type == "qwen2_5_vl":
        patches = noise(rows, cols, 3 * config.temporal_patch_size * side**2)
        return model.model.visual(patches, torch.tensor([[1, rows, cols]])).pooler_output
    pixels = noise(rows, cols, 3 * side**2).view(rows, cols, 3, side, side).permute(2, 0, 3, 1, 4)
    hidden = model.model.vision_model(pixels.reshape(1, 3, rows * side, cols * side)).last_hidden_state
    return model.model.connector(hidden)


if __name__ == "__main__":
    logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    loaded = AutoModelForImageTextToText.from_pretrained(sys.argv[1], dtype=torch.float32)
    images = []
    for grid in sys.argv[2:]:
        rows, cols = map(int, grid.split("x"))
        values = [round(x, 6) for x in features(loaded, rows, cols).flatten().tolist()]
        images.append({"rows": rows, "cols": cols, "features": values})
    print(json.dumps(images, separators=(",", ":")))
