# A tiny random model learns to find the opacity in the synthetic pictures.

variable "model" {}

llm "teacher" { model = "rules" }

source "rows" {
  for_each = ["train", "test", "shuffled"]
  path     = "../../../pipelines/sample/vqa/${each.value}.jsonl"
}
extract "train" { input = source.rows["train"] }
edges "train" { input = extract.train }
prune "train" { input = edges.train }
unfold "train" { input = prune.train }

sft "looker" {
  model         = var.model
  input         = unfold.train
  prompt        = "{{.Question}}"
  max_steps     = 600
  batch_size    = 4
  learning_rate = 5e-3
}

predict "answers" {
  for_each    = ["test", "shuffled"]
  model       = sft.looker
  input       = source.rows[each.value]
  temperature = 0
  max_tokens  = 400
}

eval "scores" {
  for_each = ["test", "shuffled"]
  input    = predict.answers[each.value]
}

# For transformers to load.
sft "adapted" {
  model              = var.model
  input              = unfold.train
  precision          = "fp32"
  lora               = { rank = 4, alpha = 12 }
  learning_rate      = 1e-2
  max_pixels         = 5000
  do_image_splitting = true
}
