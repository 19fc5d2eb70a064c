package runner

import (
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"pathfinder/internal/dataset"
)

// noRows is the error of a stage that cannot do without rows, once its inputs have ended.
// Others pass none on, since an empty branch may be one of several.
func (j *job) noRows(verb string) error {
	for _, earlier := range j.behind() {
		if loss := earlier.lossOfAllRows(); loss != "" {
			return fmt.Errorf("no rows are left to %s: %s %s", verb, earlier.Address(), loss)
		}
	}
	return fmt.Errorf("no rows are left to %s", verb)
}

// lossOfAllRows is empty unless the job was given rows, and kept none.
func (j *job) lossOfAllRows() string {
	sum := total(j.result.Parts)
	if sum.Rows > 0 || sum.Filtered+sum.Rejected == 0 {
		return ""
	}
	return fmt.Sprintf("kept none of its %s, and %s says why", english.Plural(sum.Filtered+sum.Rejected, "row", ""), filepath.Join(j.dir(), dataset.DropsFile))
}
