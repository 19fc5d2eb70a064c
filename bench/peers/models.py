"""What the peers on PyTorch share."""

import time
from typing import Any

import torch
import transformers
from transformers import PreTrainedModel

from timing import Job

MAX_PIXELS = 262144  # pf's default


def load(job: Job) -> PreTrainedModel:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    if job["kind"] != "sft":  # cuDNN's attention would build a plan for each new length
        torch.backends.cuda.enable_cudnn_sdp(False)
    dtype = getattr(torch, job["options"].pop("dtype", "bfloat16"))
    sees = "image" in job["rows"][0]
    kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    # A default device taxes every call, so it holds only here.
    with torch.device(job["options"].pop("device", job["device"])):
        if "model" in job:
            return kind.from_pretrained(job["model"], dtype=dtype)
        return kind.from_config(transformers.AutoConfig.for_model(**job["config"]), dtype=dtype)


def see_as_pf_does(processor: Any) -> None:  # noqa: ANN401
    if hasattr(processor, "do_image_splitting"):
        processor.do_image_splitting = False
    else:
        processor.size.longest_edge = MAX_PIXELS


def now() -> float:
    """The time, once the device's queue is empty."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def device(model: PreTrainedModel) -> str:
    if model.device.type == "cuda":
        return str(torch.cuda.get_device_name())
    # Under ONEDNN_MAX_CPU_ISA=AVX2, oneDNN must give up its bf16 kernels.
    bf16 = "+bf16" if torch.ops.mkldnn._is_mkldnn_bf16_supported() else ""
    return f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability().lower()}{bf16}"
