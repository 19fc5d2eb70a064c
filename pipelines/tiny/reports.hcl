# Shrinks ../reports.hcl to a 256M model, the built-in teacher and made-up
# reports on the synthetic pictures.
policy          = "HuggingFaceTB/SmolVLM-256M-Instruct"
roberta         = "FacebookAI/roberta-base"
teacher         = "rules"
chexpert        = "reports.csv"
chexpert_images = "../sample/vqa"
iu_xray         = "reports.csv"
iu_xray_images  = "../sample/vqa"
studies         = 4
max_steps       = 2
max_tokens      = 32
