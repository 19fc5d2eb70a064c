# The paper's Table 10: each model's accuracy at four temperatures. It trains
# nothing, and takes the models that paper.hcl has left. To try it on a laptop:
#   pf run pipelines/temperature.hcl --var-file pipelines/tiny/temperature.hcl

locals { sets = hcldecode(file("sets.hcl")) }

variable "policy" { default = "Qwen/Qwen2.5-VL-7B-Instruct" }
variable "trained" { default = { sft = "../out/sft.cold_start", grpo = "../out/grpo.policy" } }
variable "temperatures" { default = [1, 0.75, 0.5, 0.25] }
variable "benchmarks" { default = { MedXpertQA-MM = local.sets.benchmarks.MedXpertQA-MM } }
variable "max_tokens" { default = 2048 }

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
  for_each = merge([
    for name, model in merge({ base = var.policy }, var.trained) :
    { for t in var.temperatures : "${name}-${t}" => { model = model, temperature = t } }
  ]...)
  model       = each.value.model
  temperature = each.value.temperature
  input       = source.benchmark
  max_tokens  = var.max_tokens
}

eval "table10" {
  input    = predict.answers
  baseline = "base-${var.temperatures[0]}"
}
