# The paper's data, which the pipelines beside this file read. Each set has a
# source's path and, if need be, its config, split, where, sample and image_root.

# About 100,000 questions become traces, for the cold start.
traces = {
  PubMedVision = { path = "hf://datasets/FreedomIntelligence/PubMedVision/PubMedVision_InstructionTuning_VQA.json", sample = 10000 }
  MedTrinity   = { path = "hf://datasets/UCSC-VLAA/MedTrinity-25M", config = "25M_demo", split = "train", sample = 10000 } # gated
  MedReason    = { path = "hf://datasets/UCSC-VLAA/MedReason", split = "train" }
  medical-o1   = { path = "hf://datasets/FreedomIntelligence/medical-o1-reasoning-SFT/medical_o1_sft.json", sample = 8000 }
  Medical-R1   = { path = "hf://datasets/FreedomIntelligence/Medical-R1-Distill-Data/medical_r1_distill_sft.json", sample = 7000 }
  m23k         = { path = "hf://datasets/UCSC-VLAA/m23k-tokenized", split = "train" }
  # This config's name is inferred from its sibling's, below.
  GMAI-Reasoning = { path = "hf://datasets/General-Medical-AI/GMAI-Reasoning10K", config = "reasoning_mcq_sft", sample = 9000 }
}

# About 14,000 become graphs, for GRPO.
graphs = {
  PMC-VQA        = { path = "hf://datasets/RadGenome/PMC-VQA/train_2.csv", image_root = "hf://datasets/RadGenome/PMC-VQA/images_2.zip", sample = 1600 }
  PathVQA        = { path = "hf://datasets/flaviagiammarino/path-vqa", split = "train", sample = 1600 }
  SLAKE          = { path = "hf://datasets/BoKelvin/SLAKE/train.json", sample = 1600 }
  VQA-RAD        = { path = "hf://datasets/flaviagiammarino/vqa-rad", split = "train", sample = 1000 }
  GMAI-Reasoning = { path = "hf://datasets/General-Medical-AI/GMAI-Reasoning10K", config = "reasoning_mcq_rl", sample = 1200 }
  # These are test questions of five benchmarks below, so read the scores that leave the overlap out.
  MedAgentsBench = {
    path   = "hf://datasets/super-dainiu/medagents-benchmark"
    config = ["MMLU", "PubMedQA", "MedMCQA", "MedQA", "MedBullets"]
    split  = "test"
    sample = 7000
  }
}

# The 15 benchmarks, split and filtered as the Lingshu leaderboard has them. The
# paper's judge counts the steps in the responses to four.
benchmarks = {
  MedXpertQA-MM = { path = "hf://datasets/TsinghuaC3I/MedXpertQA", config = "MM", split = "test", judged = true }
  MMMU-Med = {
    path   = "hf://datasets/MMMU/MMMU"
    config = ["Basic_Medical_Science", "Clinical_Medicine", "Diagnostics_and_Laboratory_Medicine", "Pharmacy", "Public_Health"]
    split  = "validation"
    judged = true
  }
  VQA-RAD    = { path = "hf://datasets/flaviagiammarino/vqa-rad", split = "test" }
  SLAKE      = { path = "hf://datasets/BoKelvin/SLAKE/test.json" } # both languages
  PathVQA    = { path = "hf://datasets/flaviagiammarino/path-vqa", split = "test" }
  PMC-VQA    = { path = "hf://datasets/RadGenome/PMC-VQA/test_2.csv", image_root = "hf://datasets/RadGenome/PMC-VQA/images_2.zip" }
  OmniMedVQA = { path = "hf://datasets/foreverbeliever/OmniMedVQA/OmniMedVQA.zip/**/Open-access/*.json" }

  MedXpertQA-Text = { path = "hf://datasets/TsinghuaC3I/MedXpertQA", config = "Text", split = "test", judged = true }
  SuperGPQA-Med   = { path = "hf://datasets/m-a-p/SuperGPQA", split = "train", where = "row.discipline == \"Medicine\"" }
  MMLU-Med = {
    path = "hf://datasets/cais/mmlu"
    config = [
      "anatomy", "clinical_knowledge", "college_biology", "college_medicine", "high_school_biology",
      "medical_genetics", "nutrition", "professional_medicine", "virology",
    ]
    split = "test"
  }
  PubMedQA       = { path = "hf://datasets/openlifescienceai/pubmedqa", split = "test" }
  MedMCQA        = { path = "hf://datasets/openlifescienceai/medmcqa", split = "validation" } # its test split has no answers
  MedQA          = { path = "hf://datasets/GBaker/MedQA-USMLE-4-options", split = "test" }
  Medbullets-op4 = { path = "hf://datasets/tuenguyen/Medical-Eval-MedBullets_op4", split = "train" } # one benchmark, scored in two parts
  Medbullets-op5 = { path = "hf://datasets/LangAGI-Lab/medbullets_op5", split = "train" }
  MMLU-Pro       = { path = "hf://datasets/TIGER-Lab/MMLU-Pro", split = "test", where = "row.category == \"health\"", judged = true }
}
