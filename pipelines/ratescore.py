"""Adds RaTEScore (Zhao et al., 2024) to the rows of an eval of reports, as an exec stage.

It needs `pip install RaTEScore "numpy<2"`, which downloads two models on first use.
"""

import argparse
import json
import os
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tagger", default="Angelakeke/RaTE-NER-Deberta")
    parser.add_argument("--embedder", default="FremyCompany/BioLORD-2023-C")
    args = parser.parse_args()

    # Libraries print, and only rows may reach pf.
    rows_out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    import torch
    from RaTEScore import RaTEScore
    from RaTEScore.utils import sentence_split

    scorer = RaTEScore(bert_model=args.tagger, eval_model=args.embedder, use_gpu=torch.cuda.is_available())

    def has_sentence(text: str | None) -> bool:
        return bool(sentence_split([text or ""])[0])

    def score(candidate: str, reference: str) -> float | None:
        if not has_sentence(reference):
            return None
        if not has_sentence(candidate):
            return 0.0  # as in ROUGE: leaving it out of the mean would reward silence
        # One pair at a time, so that no row's score depends on its neighbours.
        return float(scorer.compute_score([candidate], [reference])[0])

    with rows_out:
        for line in sys.stdin.buffer:
            row = json.loads(line)
            value = score(row["prediction"], row["answer"]) if row["kind"] == "report" else None
            print(json.dumps({"id": row["id"], "ratescore": value}), file=rows_out, flush=True)


if __name__ == "__main__":
    main()
