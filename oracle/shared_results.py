"""Opens what pf pushes and exports with the tools that other teams use.

shared_results.py read DIR BUCKET/PREFIX   a line for each reader of a pushed data set
shared_results.py train DIR VISION_MODEL   runs the manual's TRL example in DIR
"""

import contextlib
import io
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import datasets
import duckdb
import PIL.Image
import pyarrow.fs
import pyarrow.parquet

MANUAL = Path(__file__).resolve().parent.parent / "docs" / "sharing.md"


def read(folder: str, remote: str) -> list[dict[str, Any]]:
    s3 = pyarrow.fs.S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"],
        access_key=os.environ["AWS_ACCESS_KEY_ID"],
        secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        region=os.environ["AWS_REGION"],
    )
    query = duckdb.execute("select id, images from read_parquet(?)", [f"{folder}/**/*.parquet"])
    raw = {
        "pyarrow": pyarrow.parquet.read_table(f"{folder}/data").to_pylist(),
        "pyarrow on S3": pyarrow.parquet.read_table(f"{remote}/data", filesystem=s3).to_pylist(),
        "duckdb": [{"id": name, "images": images} for name, images in query.fetchall()],
    }
    for rows in raw.values():
        for row in rows:
            row["images"] = [PIL.Image.open(io.BytesIO(image["bytes"])) for image in row["images"]]
    decoded = {  # by datasets itself, which must know them for images
        "datasets": datasets.load_dataset(folder, split="train"),
        "datasets as parquet": datasets.load_dataset("parquet", data_dir=folder, split="train"),
    }
    return [
        {
            "reader": reader,
            "ids": [row["id"] for row in rows],
            "images": [f"{image.size} {sum(image.tobytes())}" for row in rows for image in row["images"]],
        }
        for reader, rows in (raw | decoded).items()
    ]


def train(folder: str, vision_model: str) -> list[dict[str, Any]]:
    from transformers import AutoProcessor
    from trl.trainer.sft_trainer import DataCollatorForVisionLanguageModeling

    os.chdir(folder)
    example = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[-1]
    briefly = (
        "max_steps=1, max_completion_length=8, use_cpu=True, bf16=False, save_strategy='no', report_to=[]"
    )
    scope: dict[str, Any] = {}
    exec(example.replace('GRPOConfig("trl-policy"', f'GRPOConfig("trl-policy", {briefly}'), scope)
    traces = datasets.load_dataset("json", data_files="traces.jsonl", split="train")
    rewards = scope["graph_reward"](list(traces["completion"]), **scope["prompts"].to_dict())

    seen = datasets.load_dataset("json", data_files="seen.jsonl", split="train", chunksize=1000)
    seen = seen.cast_column("images", datasets.List(datasets.Image()))
    batch = DataCollatorForVisionLanguageModeling(AutoProcessor.from_pretrained(vision_model))(list(seen))
    return [
        {
            "steps": scope["trainer"].state.global_step,
            "rewards": rewards,
            "images": len(batch["image_grid_thw"]),
        }
    ]


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        lines = {"read": read, "train": train}[sys.argv[1]](*sys.argv[2:])
    for line in lines:
        print(json.dumps(line))
