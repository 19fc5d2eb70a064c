# Shrinks ../ablation.hcl to a 135M model, the built-in teacher and the sample.
policy     = "HuggingFaceTB/SmolLM2-135M-Instruct"
teacher    = "rules"
traces     = { sample = { path = "../sample/train.jsonl" } }
graphs     = { sample = { path = "../sample/train.jsonl" } }
benchmarks = { sample = { path = "../sample/test.jsonl", sample = 16 } }
max_steps  = 2
max_tokens = 32
