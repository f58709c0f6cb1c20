package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
)

func (a *app) typesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "types SOURCE",
		Short:   "Write a source's .d.ts file, for scripts that you write in an editor",
		Example: `  dotcall types --demo demo > demo.d.ts`,
		Args:    cobra.ExactArgs(1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			var out strings.Builder
			if err := a.srv.Proxy().Declarations(ctx, &out, server.LocalCaller(), args[0]); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]string{"types": out.String()})
			}
			return a.printExact([]byte(out.String()))
		}),
	}
}
