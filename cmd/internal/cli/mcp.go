package cli

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func (a *app) mcpCommand() *cobra.Command {
	var withDemo bool
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP on standard input and output",
		Example: `  claude mcp add dotcall -- dotcall mcp
  dotcall mcp --demo --read-only`,
		Args: cobra.NoArgs,
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			if err := a.offerDemo(ctx, withDemo); err != nil {
				return err
			}
			// A client that has gone must be an error to handle, or the journal's last batch would die with us.
			_, stop := signal.NotifyContext(ctx, syscall.SIGPIPE)
			defer stop()
			return a.srv.ServeStdio(ctx, a.Stdin, a.Stdout)
		}),
	}
	cmd.Flags().BoolVar(&withDemo, "demo", false, "add the sample API as the source demo")
	allowEnvironment(cmd.Flags())
	return cmd
}
