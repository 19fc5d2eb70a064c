# A real experiment at a laptop's size: does GRPO add anything to the cold start?
# It trains on MedMCQA's explained questions, and scores on others that it holds back.

variable "medmcqa" { default = "hf://datasets/openlifescienceai/medmcqa/data/validation-*.parquet" }
variable "policy" { default = "HuggingFaceTB/SmolLM2-135M-Instruct" }
variable "grpo_steps" { default = 64 }
variable "max_tokens" { default = 384 }

# Tune on "dev", and score on "test" once.
variable "held" { default = "test" }

locals {
  # Ids are random UUIDs, so their first digit splits the rows at random.
  digits = {
    test  = ["0", "1", "2", "3"]
    dev   = ["4", "5"]
    train = ["6", "7", "8", "9", "a", "b", "c", "d", "e", "f"]
  }
}

llm "teacher" { model = "rules" }

source "train" {
  path  = var.medmcqa
  where = row.exp != null && contains(local.digits.train, substr(row.id, 0, 1))
}
extract "train" { input = source.train }
edges "train" { input = extract.train }
prune "train" { input = edges.train }
unfold "train" { input = prune.train }

# The step and depth rewards need graphs of the held-back rows too.
source "held" {
  path  = var.medmcqa
  where = row.exp != null && contains(local.digits[var.held], substr(row.id, 0, 1))
}
extract "held" { input = source.held }
edges "held" { input = extract.held }
prune "held" { input = edges.held }

sft "cold_start" {
  model         = var.policy
  input         = unfold.train
  epochs        = 1
  batch_size    = 8
  learning_rate = 3e-4
}

# This model guesses its answers, so their reward is noise that drowns the other two.
grpo "policy" {
  model         = sft.cold_start
  input         = prune.train
  rewards       = { step = 0.5, branch = 0.5, accuracy = 0 }
  lora          = { rank = 64, alpha = 128, dropout = 0.05 }
  generations   = 8
  beta          = 0
  learning_rate = 4e-4
  max_steps     = var.grpo_steps
  max_tokens    = var.max_tokens
}

predict "answers" {
  for_each   = { base = var.policy, sft = sft.cold_start, grpo = grpo.policy }
  model      = each.value
  input      = prune.held
  max_tokens = var.max_tokens
}

# Scored with the paper's weights, accuracy included.
eval "final" { input = predict.answers }
