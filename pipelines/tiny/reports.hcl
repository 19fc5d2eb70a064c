# Shrinks ../reports.hcl to a 256M model, the built-in roberta         = "FacebookAI/roberta-base"
teacher and made-up
# reports on the synthetic pictures.
policy          = "HuggingFaceTB/SmolVLM-256M-Instruct"
teacher         = "rules"
chexpert        = "reports.csv"
chexpert_images = "../sample/vqa"
iu_xray         = "reports.csv"
studies         = 4
max_steps       = 2
max_tokens      = 32
