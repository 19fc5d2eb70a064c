# Shrinks ../temperature.hcl to one 135M model and the sample.
policy     = "HuggingFaceTB/SmolLM2-135M-Instruct"
trained    = {}
benchmarks = { sample = { path = "../sample/test.jsonl", sample = 16 } }
max_tokens = 32
