package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
)

func (a *app) restoreCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an empty store",
		Long: `Load a file that "dotcall backup" made, or with - standard input. It is loaded
whole or not at all. Its secrets open only with the key that sealed them: put
the "key" file in the data folder, or set DOTCALL_KEY.

With --replace, a damaged SQLite file is moved to a folder beside it.`,
		Example: `  dotcall restore monday.dotcall
  dotcall restore monday.dotcall --database postgres://db.internal/dotcall --replace`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				a.Stdin = file
			}
			return a.restore(cmd.Context(), replace)
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "drop all that the store holds now")
	return cmd
}

func (a *app) restore(ctx context.Context, replace bool) error {
	contents, err := a.loadBackup(ctx, replace)
	if err != nil {
		return err
	}
	if a.admin().Secrets().Check(ctx) != nil {
		a.notef("The secrets are restored, but can't be opened yet. Copy the key file that sealed them into %s, or set DOTCALL_KEY to that key.\n", a.options.DataDir)
	}
	if contents.Schedules > 0 {
		a.notef("The schedules are paused, since their originals may still run. Start each with `dotcall schedule resume`.\n")
	}
	return a.report(contents, "Restored %s.", listContents(contents))
}

// loadBackup also opens the server, which a damaged database allows only afterwards.
func (a *app) loadBackup(ctx context.Context, replace bool) (contents server.Contents, err error) {
	dir, err := a.dataDir()
	if err != nil {
		return contents, err
	}
	var keptAt string
	if replace && a.options.Database == "" {
		if contents, keptAt, err = server.ReplaceDamaged(ctx, dir, a.Stdin); err != nil {
			return contents, err
		}
	}
	if keptAt != "" {
		a.notef("The database was damaged, and is kept at %s. Restart every dotcall that had it open.\n", keptAt)
		return contents, a.open()
	}
	if err := a.open(); err != nil {
		return contents, err
	}
	return a.srv.Restore(ctx, a.Stdin, replace)
}
