# The whole method, sized for a laptop: questions become graphs and traces, a
# small model learns from them, and it is scored before and after.

variable "train" { default = "sample/train.jsonl" }
variable "test" { default = "sample/test.jsonl" }
variable "policy" { default = "HuggingFaceTB/SmolLM2-135M-Instruct" }

# "rules" needs no key. For an LLM, give its name and its server's address:
#   --var teacher=gpt-4o --var base_url=https://api.openai.com/v1
variable "teacher" { default = "rules" }
variable "base_url" { default = null }

locals {
  max_tokens = 384
}

llm "teacher" {
  model    = var.teacher
  base_url = var.base_url
}

source "train" { path = var.train }
source "test" { path = var.test }

extract "train" { input = source.train }
edges "train" { input = extract.train }
prune "train" { input = edges.train }
unfold "train" { input = prune.train }

# A small model and few rows take higher rates and smaller batches than the
# paper's, which are the defaults.
sft "cold_start" {
  model         = var.policy
  input         = unfold.train
  epochs        = 2
  batch_size    = 4
  learning_rate = 3e-4
}

# depth is not in the paper. Without it, a trace earns as much for one hop as for a chain.
grpo "policy" {
  model         = sft.cold_start
  input         = prune.train
  rewards       = { step = 0.5, branch = 0.5, accuracy = 1, depth = 0.25 }
  lora          = { rank = 64, alpha = 128, dropout = 0.05 }
  max_steps     = 16
  max_epochs    = 1
  learning_rate = 5e-5
  max_tokens    = local.max_tokens
}

predict "answers" {
  for_each   = { base = var.policy, sft = sft.cold_start, grpo = grpo.policy }
  model      = each.value
  input      = source.test
  max_tokens = local.max_tokens
}

eval "final" {
  input = [predict.answers["base"], predict.answers["sft"], predict.answers["grpo"]]
}
