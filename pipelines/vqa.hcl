# The whole method on pictures, sized for a laptop. The sample is synthetic, and
# only its picture tells a question's answer. So a model that looks scores well on
# new pictures, and at chance (25%) when they are shuffled among the questions.

variable "train" { default = "sample/vqa/train.jsonl" }
variable "test" { default = "sample/vqa/test.jsonl" }
variable "shuffled" { default = "sample/vqa/shuffled.jsonl" }
variable "policy" { default = "HuggingFaceTB/SmolVLM-256M-Instruct" }

# "rules" needs no key, and reads an image's description in place of the image.
# For an LLM that sees, give its name and its server's address:
#   --var teacher=gpt-4o --var base_url=https://api.openai.com/v1
variable "teacher" { default = "rules" }
variable "base_url" { default = null }

locals {
  max_tokens = 256
}

llm "teacher" {
  model    = var.teacher
  base_url = var.base_url
}

source "train" { path = var.train }
source "test" { path = var.test }
source "shuffled" { path = var.shuffled }

extract "train" { input = source.train }
edges "train" { input = extract.train }
prune "train" { input = edges.train }
unfold "train" { input = prune.train }

# A small model and few rows take higher rates and smaller batches than the
# paper's, which are the defaults.
# The form of a trace comes in one epoch, and the answer only after five.
sft "cold_start" {
  model         = var.policy
  input         = unfold.train
  epochs        = 8
  batch_size    = 4
  learning_rate = 4e-4
}

grpo "policy" {
  model         = sft.cold_start
  input         = prune.train
  max_steps     = 4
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

predict "shuffled" {
  model      = grpo.policy
  input      = source.shuffled
  max_tokens = local.max_tokens
}

eval "final" {
  input = [predict.answers["base"], predict.answers["sft"], predict.answers["grpo"]]
}

eval "shuffled" { input = predict.shuffled }
