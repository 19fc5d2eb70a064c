# Shrinks ../paper.hcl to a 256M model, the built-in teacher and the samples.
policy  = "HuggingFaceTB/SmolVLM-256M-Instruct"
teacher = "rules"
traces = {
  text     = { path = "../sample/train.jsonl", sample = 16 }
  pictures = { path = "../sample/vqa/train.jsonl", sample = 16 }
}
graphs = { pictures = { path = "../sample/vqa/train.jsonl", sample = 8 } }
benchmarks = {
  text     = { path = "../sample/test.jsonl", sample = 4, judged = true }
  pictures = { path = "../sample/vqa/test.jsonl", sample = 4 }
}
max_steps  = 2
max_tokens = 32
