package share

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"pathfinder/internal/dataset"
)

// A key also holds file names, endpoints, commands and filters, which may name
// patients. So only these parts leave, and a new setting stays home until it is listed.
var (
	publicText = regexp.MustCompile(`^(kind|version|limit|model\.\w+` +
		`|fact\.(prompt|instructions(\.\w+)?|rules|repo|commit|precision|device)` +
		`|setting\.(license|layout|config(\[\d+\])?|split|revision|prompt|lr_scheduler_type|loss_type|scale_rewards))$`)
	publicName   = regexp.MustCompile(`^(setting\.name|service\.\w+\.setting\.model)$`)
	publicNumber = regexp.MustCompile(`^(service\.\w+\.)?setting\.(\w+|(lora|rewards|holdout)\.\w+)$`)
	number       = regexp.MustCompile(`^(true|false|-?\d+(\.\d+)?(e[-+]\d+)?)$`)
)

// public returns what may be told of a result. It has no files yet.
func public(m *dataset.Manifest) *dataset.Manifest {
	out := &dataset.Manifest{
		Format: dataset.ManifestFormat, Pushed: true, Hash: m.Hash, Rows: m.Rows, Filtered: m.Filtered, Rejected: m.Rejected,
		Lineage: dataset.Lineage{Address: publicAddress(m.Lineage.Address), Key: publicKey(m.Lineage.Key), Inputs: map[string]string{}},
	}
	for address, hash := range m.Lineage.Inputs {
		address = publicAddress(address)
		out.Lineage.Inputs[address] = max(hash, out.Lineage.Inputs[address]) // the same one each time, should two now be alike
	}
	for _, s := range m.History {
		out.History = append(out.History, dataset.Step{
			Address: publicAddress(s.Address), Key: publicKey(s.Key), Rows: s.Rows, Filtered: s.Filtered, Rejected: s.Rejected,
		})
	}
	return out
}

func publicKey(key map[string]string) map[string]string {
	out := map[string]string{}
	for name, value := range key {
		switch {
		case value == "":
		case publicName.MatchString(name):
			out[name] = withoutFolders(value)
		case publicText.MatchString(name), publicNumber.MatchString(name) && number.MatchString(value):
			out[name] = value
		}
	}
	return out
}

// publicAddress shortens a for_each key that is a path.
func publicAddress(address string) string {
	block, quoted, _ := strings.Cut(strings.TrimSuffix(address, "]"), "[")
	if key, err := strconv.Unquote(quoted); err == nil {
		return block + "[" + strconv.Quote(withoutFolders(key)) + "]"
	}
	return address
}

var hubID = regexp.MustCompile(`^\w[\w.-]*/[\w.:-]+$`)

// withoutFolders leaves a Hub id whole. A local server may name its model by a path.
func withoutFolders(name string) string {
	if hubID.MatchString(name) {
		return name
	}
	return path.Base(strings.ReplaceAll(name, `\`, "/"))
}
