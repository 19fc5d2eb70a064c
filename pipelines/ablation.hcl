# The paper's Table 5: what the cold start and each reward add. Its seven rows
# share their graphs and the cold start, also with paper.hcl. To try it on a laptop:
#   pf run pipelines/ablation.hcl --var-file pipelines/tiny/ablation.hcl

locals { sets = hcldecode(file("sets.hcl")) }

variable "policy" { default = "Qwen/Qwen2.5-VL-7B-Instruct" }
variable "traces" { default = local.sets.traces }
variable "graphs" { default = local.sets.graphs }
variable "benchmarks" {
  default = { for name in ["MedXpertQA-MM", "VQA-RAD", "MedXpertQA-Text", "MMLU-Med"] : name => local.sets.benchmarks[name] }
}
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
  for_each   = var.benchmarks
  name       = each.key
  path       = each.value.path
  config     = try(each.value.config, null)
  split      = try(each.value.split, null)
  where      = try(each.value.where, null)
  sample     = try(each.value.sample, null)
  image_root = try(each.value.image_root, null)
}

predict "answers" {
  for_each   = merge({ "1-base" = var.policy, "2-init" = sft.cold_start }, grpo.row)
  model      = each.value
  input      = source.benchmark
  max_tokens = var.max_tokens
}

eval "table5" {
  input    = predict.answers
  baseline = "7-all"
}
