package report

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// folders matches the folders of a path that is rooted, or that ends in a file
// with an extension. In quotes, a rooted path may hold spaces. A source's rejection
// names an image by any path, as in "image Jane Doe/IM0001: it is cut short".
var folders = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`((?:^|: )image )[^:\n]*/([^:/\n]*: )` +
		`|(")(?:~|\.{0,2})/[^"\n]*/` +
		`|(^|[\s"'(=\[]|file://)(?:(?:~|\.{0,2})/|[A-Za-z]:\\)[^\s"']*[/\\]` +
		`|(^|[\s"'(=\[])[^\s"':]+/([^\s"'/]+\.[A-Za-z]\w*)`)
})

// scrubber returns a function that cuts each local path in a message down to its
// last name, since a report is passed on. Known folders may hold spaces.
func scrubber(known ...string) func(string) string {
	here, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	known = slices.DeleteFunc(append(known, here, home), func(dir string) bool { return !strings.Contains(dir, " ") })
	slices.SortFunc(known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return func(text string) string {
		if !strings.ContainsAny(text, `/\`) {
			return text
		}
		for _, dir := range known {
			text = strings.ReplaceAll(text, dir, "/.")
		}
		return folders().ReplaceAllString(text, "$1$2$3$4$5$6")
	}
}
