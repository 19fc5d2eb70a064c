# Scores any model on any benchmarks. A Hub id or a folder runs here:
#   pf run pipelines/evaluate.hcl --var policy=out/grpo.policy --var 'only=["MedQA", "VQA-RAD"]'
# With a base_url, the model is asked there:
#   pf plan pipelines/evaluate.hcl --var policy=gpt-4.1 --var base_url=https://api.openai.com/v1
# To try it on a laptop:
#   pf run pipelines/evaluate.hcl --var-file pipelines/tiny/evaluate.hcl

locals { sets = hcldecode(file("sets.hcl")) }

variable "policy" { default = "Qwen/Qwen2.5-VL-7B-Instruct" }
variable "benchmarks" { default = local.sets.benchmarks }
variable "only" { default = keys(var.benchmarks) }
variable "temperature" { default = 1 }
variable "max_tokens" { default = 2048 }

# Nothing is bought until you set a budget. The price and the key's variable are
# known for OpenAI; a server of your own needs neither.
variable "base_url" { default = null }
variable "budget_usd" { default = 0 }
variable "api_key_env" { default = null }
variable "price" {
  type    = object({ input = number, output = number })
  default = null
}

llm "served" {
  for_each    = var.base_url == null ? [] : ["policy"]
  model       = var.policy
  base_url    = var.base_url
  budget_usd  = var.budget_usd
  api_key_env = var.api_key_env
  price       = var.price
}

source "benchmark" {
  for_each   = { for name in var.only : name => var.benchmarks[name] }
  name       = each.key
  path       = each.value.path
  config     = try(each.value.config, null)
  split      = try(each.value.split, null)
  where      = try(each.value.where, null)
  sample     = try(each.value.sample, null)
  image_root = try(each.value.image_root, null)
}

predict "policy" {
  model       = try(llm.served["policy"], var.policy)
  input       = source.benchmark
  temperature = var.temperature
  max_tokens  = var.max_tokens
}

eval "scores" { input = predict.policy }
