package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
)

func (a *app) backupCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all that is stored to a file",
		Long: `Write sources, policy, secrets, tokens, people, scripts, schedules and runs to a
file, or with - to standard output. Servers may go on running. SQLite and
PostgreSQL can each restore it.

Secrets stay sealed, and their key is not in the file: keep a copy of the data
folder's "key" file, or of DOTCALL_KEY, somewhere else.`,
		Example: `  dotcall backup monday.dotcall
  dotcall backup - | dotcall restore - --database postgres://db.internal/dotcall`,
		Args: cobra.ExactArgs(1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			if args[0] == "-" {
				return a.backUpToStdout(ctx)
			}
			contents, err := a.backUpToFile(ctx, args[0], replace)
			if err != nil {
				return err
			}
			a.noteBackup(contents)
			return a.report(contents, "Wrote %s to %s.", listContents(contents), args[0])
		}),
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "replace the file if it exists")
	return cmd
}

func (a *app) backUpToStdout(ctx context.Context) error {
	if _, terminal := terminalOf(a.Stdout); terminal {
		return usageErrorf("a backup is not text: name a file, or redirect the output")
	}
	contents, err := a.srv.Backup(ctx, a.Stdout)
	if err == nil {
		a.noteBackup(contents)
	}
	return err
}

// backUpToFile gives the file its name only once it is whole and on the disk.
func (a *app) backUpToFile(ctx context.Context, path string, replace bool) (contents server.Contents, err error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return contents, fmt.Errorf("%s is not a plain file. Name one, or use - for standard output", path)
	} else if err == nil && !replace {
		return contents, fmt.Errorf("%s exists. Pick another name, or pass --replace", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".dotcall-backup-*") // 0600
	if err != nil {
		return contents, fmt.Errorf("%s can't be written: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	contents, err = a.srv.Backup(ctx, draft)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return contents, err
	}
	return contents, os.Rename(draft.Name(), path)
}

func (a *app) noteBackup(contents server.Contents) {
	if contents == (server.Contents{}) {
		a.notef("The store is empty. If it shouldn't be, check --data and --database.\n")
	}
	if !contents.NeedsKey {
		return
	}
	key := filepath.Join(a.options.DataDir, "key")
	if a.Getenv("DOTCALL_KEY") != "" {
		key = "DOTCALL_KEY"
	}
	a.notef("The secrets are sealed, and their key is not in the backup. Keep a copy of %s somewhere else.\n", key)
}

func listContents(c server.Contents) string {
	return fmt.Sprintf("%s, %s, %s and %s", plural(c.Sources, "source"), plural(c.Rules, "rule"), plural(c.Tokens, "token"), plural(c.Runs, "run"))
}
