# The paper's Table 5: what the cold start and each reward add. Its seven rows
# share one set of graphs and one cold start. To try it in minutes:
#   pf run ablation.hcl --var-file tiny/ablation.hcl

variable "policy" { default = "Qwen/Qwen2.5-VL-7B-Instruct" }
variable "teacher" { default = "rules" }
variable "base_url" { default = null }
variable "traces" {}
variable "graphs" {}
variable "benchmarks" {}
variable "max_steps" { default = null }
variable "max_tokens" { default = 2048 }

llm "teacher" {
  model    = var.teacher
  base_url = var.base_url
}

source "traces" {
  for_each = var.traces
  path     = each.value.path
}
extract "traces" { input = source.traces }
edges "traces" { input = extract.traces }
prune "traces" { input = edges.traces }
unfold "traces" { input = prune.traces }

source "graphs" {
  for_each = var.graphs
  path     = each.value.path
}
extract "graphs" { input = source.graphs }
edges "graphs" { input = extract.graphs }
prune "graphs" { input = edges.graphs }

sft "cold_start" {
  model     = var.policy
  input     = unfold.traces
  max_steps = var.max_steps
}

# Rows 3 to 7. Row 1 is the untrained model, and row 2 the cold start alone.
grpo "row" {
  for_each = {
    "3-accuracy"             = { from = var.policy, step = 0, branch = 0 }
    "4-init-accuracy"        = { from = sft.cold_start, step = 0, branch = 0 }
    "5-init-accuracy-step"   = { from = sft.cold_start, step = 0.5, branch = 0 }
    "6-init-accuracy-branch" = { from = sft.cold_start, step = 0, branch = 0.5 }
    "7-all"                  = { from = sft.cold_start, step = 0.5, branch = 0.5 }
  }
  model      = each.value.from
  input      = prune.graphs
  rewards    = { accuracy = 1, step = each.value.step, branch = each.value.branch }
  max_steps  = var.max_steps
  max_tokens = var.max_tokens
}

source "benchmark" {
  for_each = var.benchmarks
  name     = each.key
  path     = each.value.path
}

predict "answers" {
  for_each   = merge({ "1-base" = var.policy, "2-init" = sft.cold_start }, grpo.row)
  model      = each.value
  input      = source.benchmark
  max_tokens = var.max_tokens
}

eval "table5" { input = predict.answers }
