package layout

import "pathfinder/reasoning"

// In this table "a|b" is the first of two columns that a row has, and "a.b" a
// value within a column. Case, spaces and underscores in a name do not count.

// own is the layout of our own files, and of most that people write.
var own = Layout{
	Name: "pathfinder",
	Columns: Columns{
		ID: "id", Source: "source", Kind: "kind", Question: "question", Answer: "answer",
		Description: "description", Reasoning: "reasoning|explanation", Response: "response", Model: "model",
	},
	positions: ifNumbers, inline: true, ours: true,
}

const (
	askCaption = "What does this image show?"
	askReport  = "Write the radiology report for this study."
)

// layouts are tried in order. One that names no options or images has them under
// any of the usual names.
var layouts = []Layout{
	medMCQA("medmcqa", nil),
	medMCQA("medmcqa-0", new(0)), // on Hugging Face
	medMCQA("medmcqa-1", new(1)), // the authors' files
	{
		Name: "medbullets", knownBy: []string{"opa", "opb"}, answerText: "answer",
		Columns: Columns{ID: "id", Question: "question", Answer: "answer_idx", Reasoning: "explanation"},
	},
	{
		Name: "pubmedqa", Set: "pubmedqa", License: "MIT", knownBy: []string{"contexts|context.contexts"}, fixed: yesNoMaybe,
		Columns: Columns{ID: "pubid|id", Context: "contexts|context.contexts", Question: "question", Answer: "final_decision", Reasoning: "long_answer"},
	},
	{
		Name: "pubmedqa-hub", Set: "pubmedqa", License: "MIT", knownBy: []string{"data.context"},
		Columns: Columns{
			ID: "id", Context: "data.context", Question: "data.question", Options: []string{"data.options"},
			Answer: "data.correct_option", Reasoning: "data.long_answer",
		},
	},
	{
		Name: "medical-o1", Set: "medical-o1", License: "Apache-2.0", knownBy: []string{"Complex_CoT"}, kind: reasoning.Open,
		Columns: Columns{Question: "Question", Options: none, Answer: "Ground-True Answer|Response", Reasoning: "Complex_CoT"},
	},
	{
		Name: "medical-r1", Set: "medical-r1", kind: reasoning.Open,
		Columns: Columns{Question: "question", Answer: "response (content)", Reasoning: "reasoning (reasoning_content)"},
	},
	{
		Name: "medreason", Set: "medreason", knownBy: []string{"id_in_dataset"}, explained: true,
		Columns: Columns{ID: "id_in_dataset", Question: "question", Answer: "answer", Reasoning: "reasoning"},
	},
	{
		Name: "m23k", Set: "m23k", answerText: "answer_string", inline: true,
		Columns: Columns{Question: "prompt", Answer: "answer_letter", Reasoning: "reasoning"},
	},
	{
		Name: "supergpqa", Set: "supergpqa", License: "ODC-By", knownBy: []string{"options"}, answerText: "answer",
		Columns: Columns{ID: "uuid|id", Question: "question", Answer: "answer_letter"},
	},
	{
		// Many other sets are published in this shape, so it does not name the source.
		Name: "medqa", knownBy: []string{"options"}, answerText: "answer", positions: ifNumbers,
		Columns: Columns{
			ID: "id|realidx", Question: "question", Answer: "answer_idx",
			Reasoning: "explanation|reason|answer_rationale|reasoning", Response: "response", Model: "model",
		},
	},
	{
		Name: "mmlu-pro", Set: "mmlu-pro", knownBy: []string{"options", "answer_index"}, kind: reasoning.Choice,
		Columns: Columns{
			ID: "question_id|id", Question: "question", Answer: "answer", Reasoning: "cot_content",
			Response: "generated_text|model_outputs|response", Model: "model",
		},
	},
	{
		Name: "medxpertqa", License: "MIT", knownBy: []string{"options", "medical_task|body_system"},
		kind: reasoning.Choice, inline: true,
		Columns: Columns{ID: "id", Question: "question", Answer: "label", Response: "response", Model: "model"},
	},
	{
		Name: "mmmu", Set: "mmmu", License: "Apache-2.0", knownBy: []string{"options", "question_type", "image_1"}, withheld: "?",
		Columns: Columns{
			ID: "id", Kind: "question_type", Question: "question", Answer: "answer", Reasoning: "explanation",
			Response: "response", Model: "model",
		},
	},
	{
		Name: "mmmu-outputs", Set: "mmmu", License: "Apache-2.0", knownBy: []string{"index2ans", "response"},
		Columns: Columns{ID: "id", Kind: "question_type", Options: []string{"index2ans"}, Answer: "answer", Response: "response", Model: "model"},
	},
	{
		Name: "vqa-rad", Set: "vqa-rad", knownBy: []string{"image_name", "image_organ|phrase_type"}, null: "NULL",
		Folders: []string{"VQA_RAD Image Folder"},
		Columns: Columns{ID: "qid", Question: "question", Answer: "answer"},
	},
	{
		Name: "slake", Set: "slake", knownBy: []string{"img_name", "q_lang"},
		Columns: Columns{ID: "qid", Question: "question", Answer: "answer"},
	},
	{
		Name: "pathvqa", Set: "pathvqa", License: "MIT", knownBy: []string{"Image_ID"},
		Columns: Columns{Question: "Questions", Answer: "Answers"},
	},
	{
		Name: "pmc-vqa", Set: "pmc-vqa", knownBy: []string{"Figure_path|img", "Choice A"}, lettered: true, kind: reasoning.Choice,
		Columns: Columns{Question: "Question", Answer: "Answer_label|Answer", Description: "Caption"}, answerText: "Answer",
	},
	{
		Name: "omnimedvqa", Set: "omnimedvqa", knownBy: []string{"option_A"}, positions: never, textFirst: true, kind: reasoning.Choice,
		Columns: Columns{ID: "question_id", Question: "question", Answer: "gt_answer"},
	},
	{
		Name: "medvlm-r1", Set: "omnimedvqa", knownBy: []string{"problem", "options"}, answerText: "answer",
		Columns: Columns{Question: "question", Answer: "solution"},
	},
	{
		Name: "med-r1", inline: true,
		Columns: Columns{ID: "id", Question: "problem", Answer: "solution"},
	},
	{
		// PubMedVision and GMAI-Reasoning, and other sets in LLaVA's or OpenAI's form.
		Name: "conversations", inline: true,
		Columns: Columns{ID: "id", Question: "conversations.user|messages.user", Answer: "conversations.assistant|messages.assistant"},
	},
	{
		Name: "verl", inline: true,
		Columns: Columns{Source: "data_source", Question: "extra_info.question|prompt.user", Answer: "reward_model.ground_truth"},
	},
	{
		Name: "mmlu", knownBy: []string{"choices|choice0"}, positions: ifNumbers, usualBase: new(0),
		Columns: own.Columns,
	},
	{
		Name: "mmlu-csv", License: "MIT", kind: reasoning.Choice, headerless: true, fileColumn: "subject",
		Columns: Columns{Question: "1", Options: []string{"2", "3", "4", "5"}, Answer: "6"},
	},
	own,
	{
		// MedEvalKit's IU-Xray, and CheXpert Plus.
		Name: "findings", knownBy: []string{anyImage}, ask: askReport, kind: reasoning.Report, impression: "impression|section_impression",
		Folders: []string{"PNG"},
		Columns: Columns{ID: "id", Answer: "findings|section_findings", Response: "response", Model: "model"},
	},
	{
		Name: "iu-xray", knownBy: []string{anyImage}, ask: askReport, kind: reasoning.Report,
		Columns: Columns{ID: "id", Answer: "report", Response: "response", Model: "model"},
	},
	{
		Name: "captions", knownBy: []string{anyImage}, ask: askCaption, kind: reasoning.Open,
		Columns: Columns{ID: "id", Answer: "caption", Description: "caption"},
	},
}

func medMCQA(name string, base *int) Layout {
	return Layout{
		Name: name, Set: "medmcqa", License: "MIT", knownBy: []string{"opa", "opb"}, positions: always, withheld: "-1",
		Columns: Columns{ID: "id", Question: "question", Answer: "cop", AnswerBase: base, Reasoning: "exp"},
	}
}
