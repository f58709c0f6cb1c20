package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/cmd/internal/setupfile"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) exportCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write the sources, policy, scripts and schedules as a file for apply",
		Long: `Write the sources, policy, scripts and schedules as a file for apply. It names secrets, and holds none.

Paths in FILE's folder are written relative to it. On standard output all are absolute.
A document that was added as text is written beside FILE.`,
		Example: `  dotcall export
  dotcall export dotcall.yaml --force`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			setup, err := a.admin().Export(ctx)
			if err != nil {
				return err
			}
			if len(args) == 0 || args[0] == "-" {
				return a.printSetup(setupfile.New(setup, ""))
			}
			return a.writeSetup(setup, args[0], force)
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE and its documents if they exist")
	return cmd
}

func (a *app) printSetup(file *setupfile.File) error {
	_, shown := terminalOf(a.Stdout)
	if !shown || a.json { // otherwise the comments are in sight
		a.warnOfNotes(file)
	}
	if a.json {
		return a.printJSON(file)
	}
	text, err := file.YAML()
	if err != nil {
		return err
	}
	return a.printExact(text)
}

func (a *app) warnOfNotes(file *setupfile.File) {
	for _, note := range file.Notes {
		a.warnf("%s", note)
	}
}

func (a *app) writeSetup(setup admin.Setup, path string, force bool) error {
	full, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	file := setupfile.New(setup, full)
	text, err := file.YAML()
	if err != nil {
		return err
	}
	documents := slices.Sorted(maps.Keys(file.Documents))
	for _, name := range append([]string{path}, documents...) { // before any is written
		if _, err := os.Lstat(name); err == nil && !force {
			return fmt.Errorf("%s exists. Pass --force to replace it, comments and all", name)
		}
	}
	for _, name := range documents {
		if err := writeExported(name, file.Documents[name], force); err != nil {
			return err
		}
	}
	if err := writeExported(path, text, force); err != nil {
		return err
	}
	a.warnOfNotes(file)
	return a.report(struct {
		Wrote     string   `json:"wrote"`
		Documents []string `json:"documents,omitempty"`
	}{path, documents}, "Wrote %s and %s to %s.", plural(len(setup.Sources), "source"), plural(len(setup.Rules), "rule"), path)
}

func writeExported(path string, data []byte, force bool) error {
	mode := os.O_EXCL
	if force {
		mode = os.O_TRUNC
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
