package runner

import (
	"os"
	"slices"
	"strings"

	"pathfinder/internal/config"
	"pathfinder/internal/stage"
)

// shortestKey keeps a placeholder, such as "none", from being looked for in other variables.
const shortestKey = 12

// KeyVariables names the variables that hold the keys of a pipeline's services.
func KeyVariables(pipeline config.Pipeline) (names []string) {
	for _, b := range pipeline {
		if keyed, ok := b.Value.(stage.Keyed); ok && keyed.KeyVariable() != "" {
			names = append(names, keyed.KeyVariable())
		}
	}
	return names
}

// environ is the environment less the keys, under whatever names it holds them.
func (r *run) environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(r.Keys, func(variable string) bool {
			key := strings.TrimSpace(os.Getenv(variable))
			return name == variable || len(key) >= shortestKey && strings.Contains(value, key)
		})
	})
}
