package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release names the tag and the commit. The Makefile has the linker set it.
var release string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Example:           "  pf version",
		Args:              takes(0),
		ValidArgsFunction: byPosition(),
		Run:               func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), "pf", version()) },
	}
}

func version() string {
	var stamped string // by go build, from the repository
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(release, stamped, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
