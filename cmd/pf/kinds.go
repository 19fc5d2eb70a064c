package main

import (
	"pathfinder/internal/llm"
	"pathfinder/internal/stage"
	"pathfinder/stages/edges"
	"pathfinder/stages/eval"
	"pathfinder/stages/exec"
	"pathfinder/stages/extract"
	"pathfinder/stages/predict"
	"pathfinder/stages/prune"
	"pathfinder/stages/review"
	"pathfinder/stages/source"
	"pathfinder/stages/train"
	"pathfinder/stages/unfold"
)

// kinds are the blocks that a pipeline can hold, in the order of the method.
var kinds = []stage.Kind{
	llm.Kind,
	source.Kind,
	extract.Kind,
	edges.Kind,
	prune.Kind,
	unfold.Kind,
	review.Kind,
	train.SFTKind,
	train.GRPOKind,
	predict.Kind.OrServed("model", predict.ServedKind),
	eval.Kind,
	exec.Kind,
}
