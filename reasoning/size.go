package reasoning

import "fmt"

// maxParts bounds the work on a row from a file, since each mention is compared with all.
const maxParts = 1000

// CheckSize fails for an item or a graph, which may be nil, that is too large to score.
func CheckSize(item Item, graph *Graph) error {
	if len(item.Options) > maxParts || graph != nil && max(len(graph.Nodes), len(graph.Paths)) > maxParts {
		return fmt.Errorf("it has more than the limit of %d options, nodes or paths", maxParts)
	}
	return nil
}
