package runner

import "pathfinder/internal/dataset"

type pictured struct {
	Images []string `json:"images"`
}

// imagesIn returns the names in the rows' images column, if they have one of that form.
func imagesIn(rows dataset.Batch) (names []string) {
	decoded, _ := dataset.Decode[pictured](rows)
	for _, row := range decoded {
		names = append(names, row.Images...)
	}
	return names
}
