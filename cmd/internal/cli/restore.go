package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"
)

func (a *app) restoreCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an empty store",
		Long: `Load a file that "dotcall backup" made, or with - standard input. It is loaded
whole or not at all. Its secrets open only with the key that sealed them: put
the "key" file in the data folder, or set DOTCALL_KEY.`,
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
			if err := a.open(); err != nil {
				return err
			}
			return a.restore(cmd.Context(), replace)
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "drop all that the store holds now")
	return cmd
}

func (a *app) restore(ctx context.Context, replace bool) error {
	contents, err := a.srv.Restore(ctx, a.Stdin, replace)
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
