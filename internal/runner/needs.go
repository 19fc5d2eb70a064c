package runner

import (
	"fmt"

	"pathfinder/internal/config"
)

// checkNeeds fails if a source has turned out to lack a column that the pipeline
// took it to have. The sources before the job have been prepared.
func (j *job) checkNeeds() error {
	for _, column := range j.Kind.Needs {
		for _, input := range j.Inputs {
			if lacking := j.jobs[input].lacks(column); lacking != nil {
				return fmt.Errorf("it reads the column %q, which the data of %s does not have", column, lacking.Address())
			}
		}
	}
	return nil
}

// lacks returns a source whose rows leave this job without a column, or nil.
func (j *job) lacks(column string) *config.Block {
	if j.Open || j.Adds().Index(column) >= 0 || j.Inputs == nil && j.Schema.Index(column) >= 0 {
		return nil
	}
	for _, input := range j.Inputs {
		if lacking := j.jobs[input].lacks(column); lacking != nil {
			return lacking
		}
	}
	if j.Inputs != nil {
		return nil
	}
	return j.Block
}
