package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

const (
	maxReasons    = 4
	maxShownValue = 40 // longer ones are hashes and prompts
)

// why says what keeps a stage from being cached, by comparing it with the result
// that its folder last showed.
func (j *job) why() string {
	var reasons []string
	if j.forced {
		reasons = append(reasons, "--force")
	}
	if j.outdated {
		reasons = append(reasons, "an image was changed, added or removed")
	}
	if j.doubt != nil {
		reasons = append(reasons, "it cannot be checked here: "+strings.Join(strings.Fields(j.doubt.Error()), " "))
	}
	last, found := j.store.Current(j.dir())
	if found {
		reasons = slices.Concat(reasons, j.keyChanges(last.Lineage.Key), j.inputChanges(last.Lineage))
	}
	switch {
	case len(reasons) > maxReasons:
		return fmt.Sprintf("%s; and %d more", strings.Join(reasons[:maxReasons], "; "), len(reasons)-maxReasons)
	case len(reasons) > 0:
		return strings.Join(reasons, "; ")
	case found:
		return "part of its stored result is missing or damaged"
	default:
		return "it has not finished a run yet"
	}
}

// keyChanges puts the parts that came or went last, since they mostly follow from
// one that changed, such as the teacher's model.
func (j *job) keyChanges(old map[string]string) (changes []string) {
	var following []string
	all := maps.Clone(j.key)
	maps.Copy(all, old)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		was, had := old[name]
		now, has := j.key[name]
		switch label := keyLabel(name); {
		case was == now && had == has:
		case j.blind && !strings.HasPrefix(name, "setting."): // the rest of its key is not made
		case !has:
			following = append(following, label+" is gone")
		case !had && len(now) > maxShownValue:
			following = append(following, label+" is new")
		case !had:
			following = append(following, fmt.Sprintf("%s is now %s", label, legible(now)))
		case max(len(was), len(now)) > maxShownValue:
			changes = append(changes, label+" changed")
		default:
			changes = append(changes, fmt.Sprintf("%s changed from %s to %s", label, legible(was), legible(now)))
		}
	}
	return append(changes, following...)
}

// keyLabel names a part of a key as a pipeline would: service.teacher.setting.model
// is teacher.model.
func keyLabel(name string) string {
	if rest, ok := strings.CutPrefix(name, "service."); ok {
		setting, inner, _ := strings.Cut(rest, ".")
		return setting + "." + keyLabel(inner)
	}
	if _, label, ok := strings.Cut(name, "."); ok {
		return label
	}
	return name
}

func legible(value string) string {
	if value == "" || strings.ContainsAny(value, " \t\r\n") {
		return fmt.Sprintf("%q", value)
	}
	return value
}

// inputChanges goes by content, so an input that is only renamed is no change.
func (j *job) inputChanges(last dataset.Lineage) (changes []string) {
	known := slices.Collect(maps.Values(last.Inputs))
	for _, b := range j.Needs() {
		if b.Kind.Role == stage.Serves {
			continue
		}
		_, had := last.Inputs[b.Address()]
		switch hash := j.jobs[b].result.hash; {
		case hash == "":
			changes = append(changes, b.Address()+" runs first")
		case slices.Contains(known, hash):
		case had:
			changes = append(changes, b.Address()+" changed")
		default:
			changes = append(changes, b.Address()+" is a new input")
		}
	}
	return changes
}
