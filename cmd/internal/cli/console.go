package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) consoleCommand() *cobra.Command {
	var invited string
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Print a one-time link that signs you in to the web console",
		Long: `Print a one-time link that signs you in to the web console.

The link leads to the "dotcall serve" that is up on the same data. Whoever opens
it first can approve writes and change policy, so don't give it to an agent.

With --for, the link signs someone else in: as a member, unless they have another role.`,
		Example: `  dotcall console
  open "$(dotcall console)"
  dotcall console --for person:ann`,
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return refuseEmpty(cmd, "for") },
		RunE: a.withServer(func(ctx context.Context, _ []string) (err error) {
			var link string
			note := "Open this link within 10 minutes. It works once.\n"
			if invited == "" {
				link, err = a.srv.ConsoleLink(ctx, a.person())
			} else {
				note = "Send this link to that person alone. It works once, within a day.\n"
				link, err = a.srv.InviteLink(ctx, a.actor(), invited)
			}
			if err != nil {
				return err
			}
			if !a.json {
				a.notef("%s", note)
			}
			return a.report(map[string]string{"url": link}, "%s", link)
		}),
	}
	cmd.Flags().StringVar(&invited, "for", "", "invite this `caller`: a token's name, or person:NAME")
	return cmd
}
