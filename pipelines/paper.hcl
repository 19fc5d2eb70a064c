# The paper's whole recipe, on the data in sets.hcl. It needs a large GPU, and
# the teacher's bill runs to thousands of dollars. To try it on a laptop:
#   pf run pipelines/paper.hcl --var-file pipelines/tiny/paper.hcl

locals { sets = hcldecode(file("sets.hcl")) }

variable "policy" { default = "Qwen/Qwen2.5-VL-7B-Instruct" }
variable "traces" { default = local.sets.traces }
variable "graphs" { default = local.sets.graphs }
variable "benchmarks" { default = local.sets.benchmarks }
variable "max_steps" { default = null }
variable "max_tokens" { default = 2048 }

# Nothing is bought until you set a budget. pf plan shows the bill.
variable "teacher" { default = "gpt-4o" }
variable "base_url" { default = "https://api.openai.com/v1" }
variable "budget_usd" { default = 0 }

llm "teacher" {
  model      = var.teacher
  base_url   = var.base_url
  budget_usd = var.budget_usd
}

source "traces" {
  for_each   = var.traces
  name       = each.key
  path       = each.value.path
  config     = try(each.value.config, null)
  split      = try(each.value.split, null)
  where      = try(each.value.where, null)
  sample     = try(each.value.sample, null)
  image_root = try(each.value.image_root, null)
}
extract "traces" { input = source.traces }
edges "traces" { input = extract.traces }
prune "traces" { input = edges.traces }
unfold "traces" { input = prune.traces }

source "graphs" {
  for_each   = var.graphs
  name       = each.key
  path       = each.value.path
  config     = try(each.value.config, null)
  split      = try(each.value.split, null)
  where      = try(each.value.where, null)
  sample     = try(each.value.sample, null)
  image_root = try(each.value.image_root, null)
}
extract "graphs" { input = source.graphs }
edges "graphs" { input = extract.graphs }
prune "graphs" { input = edges.graphs }

# The defaults of sft and grpo are the paper's.
sft "cold_start" {
  model     = var.policy
  input     = unfold.traces
  max_steps = var.max_steps
}

grpo "policy" {
  model      = sft.cold_start
  input      = prune.graphs
  max_steps  = var.max_steps
  max_tokens = var.max_tokens
}

source "benchmark" {
  for_each   = var.benchmarks
  name       = each.key
  path       = each.value.path
  config     = try(each.value.config, null)
  split      = try(each.value.split, null)
  where      = try(each.value.where, null)
  sample     = try(each.value.sample, null)
  image_root = try(each.value.image_root, null)
}

locals {
  models = { base = var.policy, sft = sft.cold_start, grpo = grpo.policy }
  judged = { for name, set in var.benchmarks : name => try(set.judged, false) }
}

predict "judged" {
  for_each   = local.models
  model      = each.value
  input      = [for name, rows in source.benchmark : rows if local.judged[name]]
  max_tokens = var.max_tokens
}

predict "others" {
  for_each   = local.models
  model      = each.value
  input      = [for name, rows in source.benchmark : rows if !local.judged[name]]
  max_tokens = var.max_tokens
}

eval "accuracy" { input = [predict.judged, predict.others] }

# StepExploration and BranchExploration. The built-in teacher cannot judge.
eval "exploration" {
  input = predict.judged
  judge = var.teacher == "rules" ? null : llm.teacher
}
