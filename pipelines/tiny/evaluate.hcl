# Shrinks ../evaluate.hcl to a 135M model and the sample.
policy     = "HuggingFaceTB/SmolLM2-135M-Instruct"
benchmarks = { sample = { path = "../sample/test.jsonl" } }
max_tokens = 32
