"""Prints the likeliest first tokens of a model's answer, of which `pf ask` must print one: rounding
may reorder them. Arguments: the model's folder, and the user's message."""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from timing import likeliest


def main() -> None:
    folder, message = sys.argv[1:]
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
    turns = [{"role": "user", "content": message}]
    prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
    with torch.inference_mode():
        tokens = likeliest(model(**prompt, logits_to_keep=1).logits.flatten().float().numpy())
    print(*(tokenizer.decode(token) for token in tokens), flush=True)


if __name__ == "__main__":
    main()
