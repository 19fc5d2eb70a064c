package main

import (
	"fmt"
	"strings"

	"pathfinder/reasoning"
)

var reportForms = []string{
	"Findings: There is a round opacity in the %s zone. The heart size is normal. No pleural effusion. Impression: %s opacity.",
	"Findings: A dense mass is seen in the %s zone. The ribs are intact. No pneumothorax or effusion. Impression: %s mass.",
	"Findings: Bright opacity in the %s zone, consistent with consolidation. No pneumothorax. Impression: %s consolidation.",
}

// reports asks for a report on each row's picture.
func reports(rows []row) (asked []row) {
	for i, r := range rows {
		name := zones[r.Answer[0]-'A'].name
		asked = append(asked, row{
			ID: "report-" + r.ID, Source: "pathfinder-phantom (synthetic, model-written)", Kind: reasoning.Report,
			Question: "Write the report for this picture.", Images: r.Images,
			Answer: fmt.Sprintf(reportForms[i%len(reportForms)], name, strings.ToUpper(name[:1])+name[1:]),
		})
	}
	return asked
}
