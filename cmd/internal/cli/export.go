package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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

Paths in FILE's folder are written relative to it. On standard output all are absolute.`,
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
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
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
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	file := setupfile.New(setup, dir)
	text, err := file.YAML()
	if err != nil {
		return err
	}
	mode := os.O_EXCL
	if force {
		mode = os.O_TRUNC
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists. Pass --force to replace it, comments and all", path)
	} else if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	a.warnOfNotes(file)
	return a.report(map[string]string{"wrote": path}, "Wrote %s and %s to %s.", plural(len(setup.Sources), "source"), plural(len(setup.Rules), "rule"), path)
}
