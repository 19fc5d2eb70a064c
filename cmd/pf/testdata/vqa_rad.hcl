# All of VQA-RAD's images go through graphs, GRPO, predict and eval.

variable "model" {}
variable "data" {}

llm "teacher" { model = "rules" }

source "all" { path = "${var.data}/VQA_RAD Dataset Public.json" }
source "test" { path = "${var.data}/testset.json" }

extract "all" { input = source.all }
edges "all" { input = extract.all }
prune "all" { input = edges.all }

grpo "policy" {
  model       = var.model
  input       = prune.all
  prompt      = "{{.Question}}"
  max_pixels  = 12544
  batch_size  = 32
  generations = 2
  max_tokens  = 4
}

predict "answers" {
  model      = grpo.policy
  input      = source.test
  max_tokens = 4
}

eval "final" { input = predict.answers }
