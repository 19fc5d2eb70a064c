"""Writes the tiny RoBERTa in internal/model/testdata/roberta, with bert-score's F1 on it."""

import json
import shutil
from pathlib import Path

import torch
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from torch import nn
from transformers import RobertaConfig, RobertaForMaskedLM

import bertscore_says

FOLDER = Path(__file__).parent.parent / "internal/model/testdata/roberta"
CONTEXT = 128
REPORTS = [
    "The lungs are clear. No pleural effusion or pneumothorax.",
    "Heart size is normal, and both lungs are clear.",
    "There is a 12 mm opacity in the right upper zone; it's new.",
    "  no acute findings\n",
    "Épanchement pleural à gauche. 左侧胸腔积液",
    "stable. " * 200,  # is cut short
    "a",
]


def write_tokenizer() -> int:
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    bpe.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=360,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator(REPORTS[:4], trainer)
    bpe.add_special_tokens([AddedToken("<mask>", lstrip=True)])
    spec = json.loads(bpe.to_str())
    # As in the published file:
    del spec["model"]["type"]
    spec["model"]["merges"] = [" ".join(pair) for pair in spec["model"]["merges"]]
    (FOLDER / "tokenizer.json").write_text(json.dumps(spec) + "\n")
    (FOLDER / "tokenizer_config.json").write_text(json.dumps({"model_max_length": CONTEXT}) + "\n")
    return bpe.get_vocab_size()


def write_model(vocabulary: int) -> None:
    config = RobertaConfig(
        vocab_size=vocabulary,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=3,
        num_attention_heads=2,
        max_position_embeddings=CONTEXT + 2,
        type_vocab_size=1,
        layer_norm_eps=1e-5,
    )
    model = RobertaForMaskedLM(config)
    for name, weight in model.named_parameters():
        if name.endswith(".bias"):
            nn.init.normal_(weight, std=0.2)
        elif weight.dim() == 1:
            nn.init.uniform_(weight, 0.5, 1.5)
        else:
            nn.init.normal_(weight, std=weight.size(1) ** -0.5)
    model.save_pretrained(FOLDER)


if __name__ == "__main__":
    torch.manual_seed(0)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    write_model(write_tokenizer())
    pairs = [{"candidate": c, "reference": REPORTS[i - 1]} for i, c in enumerate(REPORTS)]
    cases = [
        {
            "layers": n,
            "prefix": space,
            "f1": bertscore_says.f1(bertscore_says.load(str(FOLDER), n, space), pairs),
        }
        for n, space in [(3, True), (2, True), (3, False)]
    ]
    (FOLDER / "expected.json").write_text(json.dumps({"pairs": pairs, "cases": cases}) + "\n")
