# The paper's Table 7: radiology reports, learnt from CheXpert Plus and scored there
# and on IU-Xray. Get both under their own terms. CheXpert's studies go to the
# teacher, so check that its agreement allows yours. To try it on a laptop:
#   pf run pipelines/reports.hcl --var-file pipelines/tiny/reports.hcl

variable "policy" { default = "Qwen/Qwen2.5-VL-7B-Instruct" }
variable "chexpert" { default = "chexpert-plus/df_chexpert_plus_240401.csv" }
variable "chexpert_images" { default = "chexpert-plus/PNG" }
variable "iu_xray" { default = "iu-xray/annotation.json" }
variable "iu_xray_images" { default = "iu-xray/images" }
variable "studies" { default = 2000 } # for each stage of training
variable "max_steps" { default = null }
variable "max_tokens" { default = 2048 }
variable "roberta" { default = null }    # BERTScore's; roberta-large if null
variable "ratescore" { default = false } # true needs: pip install RaTEScore 'numpy<2'

# Nothing is bought until you set a budget. pf plan shows the bill.
variable "teacher" { default = "gpt-4o" }
variable "base_url" { default = "https://api.openai.com/v1" }
variable "budget_usd" { default = 0 }

llm "teacher" {
  model      = var.teacher
  base_url   = var.base_url
  budget_usd = var.budget_usd
}

# No patient is on both sides.
source "train" {
  for_each   = { traces = "rest", graphs = "held" }
  name       = "CheXpert Plus"
  path       = var.chexpert
  image_root = var.chexpert_images
  split      = "train"
  holdout    = { by = "deid_patient_id", fraction = 0.5, keep = each.value }
  sample     = var.studies
}

extract "traces" { input = source.train["traces"] }
edges "traces" { input = extract.traces }
prune "traces" { input = edges.traces }
unfold "traces" { input = prune.traces }

extract "graphs" { input = source.train["graphs"] }
edges "graphs" { input = extract.graphs }
prune "graphs" { input = edges.graphs }

sft "cold_start" {
  model     = var.policy
  input     = unfold.traces
  max_steps = var.max_steps
}

# A report's accuracy is its BERTScore.
grpo "policy" {
  model      = sft.cold_start
  input      = prune.graphs
  bertscore  = { model = var.roberta }
  max_steps  = var.max_steps
  max_tokens = var.max_tokens
}

source "chexpert" {
  name       = "CheXpert Plus"
  path       = var.chexpert
  image_root = var.chexpert_images
  split      = "valid"
}

source "iu_xray" {
  name       = "IU-Xray"
  path       = var.iu_xray
  image_root = var.iu_xray_images
  split      = "test"
}

predict "answers" {
  for_each   = { base = var.policy, sft = sft.cold_start, grpo = grpo.policy }
  model      = each.value
  input      = [source.chexpert, source.iu_xray]
  max_tokens = var.max_tokens
}

eval "table7" {
  input     = predict.answers
  bertscore = { model = var.roberta }
}

exec "ratescore" {
  for_each = var.ratescore ? ["table7"] : []
  input    = eval.table7
  command  = ["python3", "ratescore.py"]
  files    = ["ratescore.py"]
  columns  = { ratescore = "float" }
}

eval "ratescore" {
  for_each  = exec.ratescore
  input     = each.value
  bertscore = { model = var.roberta }
  average   = ["ratescore"]
}
