package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) personCommand() *cobra.Command {
	return group("person", "Set the roles of those who use the console, or remove them", `  dotcall person role person:ann approver
  dotcall person list`,
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List those who have signed in, were invited or have a role", Example: `  dotcall person list`,
			Args: cobra.NoArgs,
			RunE: a.withServer(func(ctx context.Context, _ []string) error {
				people, err := a.admin().People(ctx)
				if err != nil {
					return err
				}
				return printList(a, people, "There is nobody yet. Invite someone with `dotcall console --for person:NAME`.", "PERSON\tROLE\tKNOWN AS", personRow)
			}),
		},
		&cobra.Command{
			Use: "role CALLER member|approver|admin|default", Short: "Set a person's role; default leaves it to the issuer's claim",
			Example: `  dotcall person role oidc:00u1ab@login.example.com admin`,
			Args:    cobra.ExactArgs(2),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				role := toolsproxy.Role(args[1])
				if !slices.Contains(roleChoices(), args[1]) {
					return usageErrorf("%q is not a role: use %s", role, strings.Join(roleChoices(), ", "))
				} else if role == "default" {
					role = ""
				}
				if err := a.admin().SetRole(ctx, args[0], role); err != nil {
					return err
				}
				return a.report(map[string]string{"person": args[0], "role": args[1]}, "The role of %s is %s.", args[0], cmp.Or(role, "what the issuer claims, or else member"))
			}),
		},
		&cobra.Command{
			Use: "remove CALLER", Aliases: []string{"rm"}, Short: "Shut a person out, delete their tokens and credentials, and stop their runs and schedules",
			Example: `  dotcall person remove person:ann`,
			Args:    cobra.ExactArgs(1),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				if err := a.admin().RemovePerson(ctx, args[0]); err != nil {
					return err
				}
				return a.report(map[string]string{"removed": args[0]}, "Removed %s, with their tokens and credentials. Their schedules are paused.", args[0])
			}),
		},
	)
}

func roleChoices() []string { return []string{"member", "approver", "admin", "default"} }

func personRow(p admin.Person) []string {
	role := string(p.Role())
	if p.Removed {
		role = "removed"
	}
	return []string{p.Name(), role, p.Label}
}

func (a *app) changesCommand() *cobra.Command {
	var filter admin.ChangeFilter
	var since time.Duration
	cmd := &cobra.Command{
		Use: "changes", Short: "List who changed a source, rule, secret, token, script, schedule or role, and when",
		Example: `  dotcall changes --since 7d
  dotcall changes --json > changes.json`,
		Args: cobra.NoArgs,
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			if since > 0 {
				filter.Since = time.Now().Add(-since)
			}
			changes, err := a.admin().Changes(ctx, filter)
			if err != nil {
				return err
			}
			return printList(a, changes, "No change is recorded.", "WHEN\tBY\tCHANGE\tDETAIL", func(c toolsproxy.Change) []string {
				return []string{c.At.Local().Format(time.DateTime), c.By, c.Action + " " + c.Subject + " " + c.Name, c.Detail}
			})
		}),
	}
	cmd.Flags().Var(duration(&since), "since", "list only those of this last stretch of time")
	cmd.Flags().Var(count(&filter.Limit), "limit", "list only so many of the latest")
	return cmd
}
