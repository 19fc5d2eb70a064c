package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io/fs"
	"path/filepath"
	"sync"
)

//go:embed assets
var assets embed.FS

// bundle is the page's one script and one style sheet.
type bundle struct{ script, style string }

var loadBundle = sync.OnceValue(func() bundle {
	join := func(pattern string) (text string) {
		names, _ := fs.Glob(assets, pattern) // embedded files cannot fail
		for _, name := range names {
			data, _ := assets.ReadFile(name)
			text += string(data)
		}
		return text
	}
	return bundle{"'use strict';\n" + join("assets/*.js") + "start();\n", join("assets/*.css")}
})

// Policy is the pages' Content-Security-Policy: only our own script and style, no
// text parsed as markup, and no request but, from a served page, to its server.
func Policy(served bool) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	b := loadBundle()
	policy := "default-src 'none'; script-src " + hash(b.script) + "; style-src " + hash(b.style) +
		"; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
	if served {
		policy += "; connect-src 'self'"
	}
	return policy
}

const pageFormat = `<!doctype html>
<!-- %s -->
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>%s · PathFinder</title>
<link rel="icon" href="data:,">
<style>%s</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">%s</script>
<script>%s</script>
</html>
`

// Page is what a page starts with. A served one asks its server for the rest.
type Page struct {
	Name     string            `json:"name"`
	Trial    bool              `json:"trial"`
	Served   bool              `json:"served"`
	Blind    bool              `json:"blind"`
	Reviewer string            `json:"reviewer"`
	Overview *Overview         `json:"overview"`
	Items    map[string][]Item `json:"items"` // by stage

	version string
}

// Page returns a page with only the pipeline's name on it.
func (r *Reader) Page() Page { return Page{Name: filepath.Base(r.file), Trial: r.trial} }

// HTML returns the whole page.
func (p Page) HTML() ([]byte, error) {
	data, err := json.Marshal(p) // which escapes "<", so that no text can end the element
	b := loadBundle()
	return fmt.Appendf(nil, pageFormat, p.version, Policy(p.Served), html.EscapeString(p.Name), b.style, data, b.script), err
}
