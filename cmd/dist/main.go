// Command dist builds pf's release archives. Run it from the repository's root, as make dist does.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	executable = "pf"
	program    = "./cmd/" + executable
)

func main() {
	out := flag.String("out", "dist", "the `folder` to write to")
	release := flag.String("release", "", "the `version` in the archives' names and in pf version")
	flag.Parse()
	log.SetFlags(0)
	if *release == "" || flag.NArg() == 0 {
		log.Fatal("Give a -release, and platforms such as linux/amd64.")
	}
	if err := distribute(*out, *release, flag.Args()); err != nil {
		log.Fatal("Error: ", err)
	}
}

func distribute(out, release string, platforms []string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, p := range platforms {
		name := "pf-" + release + "-" + strings.ReplaceAll(p, "/", "-")
		files, err := contents(platform(p), release)
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		archive, err := pack(name, files)
		if err != nil {
			return err
		}
		path := filepath.Join(out, name+".tar.gz")
		if err := os.WriteFile(path, archive, 0o666); err != nil {
			return err
		}
		log.Println(path)
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), filepath.Base(path))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

// contents are the program, the licences and the manual.
func contents(p platform, release string) (map[string][]byte, error) {
	binary, err := p.build(release)
	if err != nil {
		return nil, err
	}
	notices, err := p.notices(program)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{executable: binary, "NOTICES": notices}
	pages, _ := filepath.Glob("docs/[^.]*") // the pattern is sound
	for _, name := range append(pages, "LICENSE", "README.md") {
		if files[name], err = os.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// platform is such as linux/amd64.
type platform string

// goTool runs the go command for the platform, at its baseline processor and with none of the user's flags.
func (p platform) goTool(args ...string) ([]byte, error) {
	system, processor, _ := strings.Cut(string(p), "/")
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor,
		"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly")
	command.Stderr = os.Stderr
	return command.Output()
}

func (p platform) build(release string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "pf-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := p.goTool("build", "-trimpath", "-ldflags", "-s -X main.release="+release, "-o", dir, program); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, executable))
}
