package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"pathfinder/internal/config"
)

func fmtCommand() *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use:   "fmt [PATH...]",
		Short: "Lay out pipelines in the standard style",
		Long: "Rewrites each file, or the *.hcl files of each folder, and prints the names of those that changed.\n" +
			"With no PATH it takes the current folder; with -, it copies standard input to standard output.",
		Example:           "  pf fmt pipelines\n  pf fmt --check pipelines/full.hcl",
		ValidArgsFunction: hclFiles,
		RunE: func(command *cobra.Command, args []string) error {
			files, err := pipelineFiles(args)
			if err != nil {
				return usageError{err}
			}
			for _, file := range files {
				err = errors.Join(err, formatFile(command, file, check))
			}
			return err
		},
	}
	command.Flags().BoolVar(&check, "check", false, "change nothing, and exit 1 if a file would change")
	return command
}

func pipelineFiles(paths []string) (files []string, _ error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		switch {
		case isFolder(path):
			files = append(files, inFolder(path, "*.hcl")...)
		case path == standardInput || exists(path):
			files = append(files, path)
		default:
			return nil, fmt.Errorf("there is no file or folder %s", path)
		}
	}
	return files, nil
}

func formatFile(command *cobra.Command, path string, check bool) (err error) {
	var text []byte
	if path == standardInput {
		text, err = io.ReadAll(command.InOrStdin())
	} else {
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return err
	}
	formatted, err := config.Format(path, text)
	switch {
	case err != nil:
		return err
	case path == standardInput && !check:
		_, err = command.OutOrStdout().Write(formatted)
		return err
	case bytes.Equal(text, formatted):
		return nil
	}
	fmt.Fprintln(command.OutOrStdout(), path)
	if check {
		return fmt.Errorf("%s is not formatted: pf fmt rewrites it", path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil { // or the link would become a copy
		return err
	}
	return renameio.WriteFile(path, formatted, 0o666) // it keeps the file's permissions
}
