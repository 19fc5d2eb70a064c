package executor

import (
	"slices"

	"pathfinder/internal/stage"
)

// maxArray is the most tasks in an array under Slurm's default MaxArraySize.
const maxArray = 1000

// split shares pieces out among tasks, so that they end at about the same time. There
// are no more tasks than may run at once, unless that would make them too long; then
// they come in whole rounds, so that the last does not run alone.
func split(pieces []Piece, r stage.Resources, most int) [][]Piece {
	short := (len(pieces)-1)/r.ShardsPerTask + 1
	rounds := (short-1)/r.MaxTasks + 1
	count := min(len(pieces), rounds*r.MaxTasks, most)
	tasks, rows := make([][]Piece, count), make([]int, count)
	for _, p := range slices.SortedStableFunc(slices.Values(pieces), func(a, b Piece) int { return b.Rows - a.Rows }) {
		lightest := slices.Index(rows, slices.Min(rows))
		tasks[lightest], rows[lightest] = append(tasks[lightest], p), rows[lightest]+max(1, p.Rows)
	}
	return tasks
}
