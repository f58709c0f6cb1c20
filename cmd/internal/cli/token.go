package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) tokenCommand() *cobra.Command {
	return group("token", "Manage the tokens that agents send to dotcall serve", `  dotcall token create ci --scope 'github.*' --read-only
  dotcall token revoke ci`,
		a.tokenCreateCommand(),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the tokens", Example: `  dotcall token list`,
			Args: cobra.NoArgs,
			RunE: a.withServer(func(ctx context.Context, _ []string) error {
				tokens, err := a.admin().Tokens(ctx)
				if err != nil {
					return err
				}
				return printList(a, tokens, "There are no tokens. Make one with `dotcall token create NAME`.", "TOKEN\tSCOPE\tMAY\tEXPIRES\tBELONGS TO", tokenRow)
			}),
		},
		&cobra.Command{
			Use: "rotate NAME", Short: "Give a token a new value, and print it once; its credentials and runs stay", Example: `  dotcall token rotate ci`,
			Args: cobra.ExactArgs(1),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				secret, err := a.admin().RotateToken(ctx, args[0])
				if err != nil {
					return err
				}
				return a.report(map[string]string{"name": args[0], "token": secret}, "%s", secret)
			}),
		},
		&cobra.Command{
			Use: "revoke NAME", Short: "End a token, stop its runs and delete its own credentials", Example: `  dotcall token revoke ci`,
			Args: cobra.ExactArgs(1),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				if err := a.admin().RevokeToken(ctx, args[0]); err != nil {
					return err
				}
				return a.report(map[string]string{"revoked": args[0]}, "Revoked the token %s.", args[0])
			}),
		},
	)
}

func tokenRow(t admin.Token) []string {
	may, expires := "read", "never"
	if !t.ReadOnly {
		may += ", write"
	}
	if t.AddSources {
		may += ", add sources"
	}
	if t.SaveRules {
		may += ", save rules"
	}
	if !t.Expires.IsZero() {
		expires = t.Expires.Local().Format(time.DateTime)
	}
	scope := cmp.Or(strings.Join(t.Patterns, ", "), "*")
	if t.When != "" {
		scope += " when " + t.When
	}
	return []string{t.Name, scope, may, expires, toolsproxy.NameOf(t.Person)}
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var token admin.Token
	var life time.Duration
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and print it once",
		Example: `  dotcall token create laptop --add-sources
  dotcall token create ci --scope 'github.*' --read-only --expires 30d
  dotcall token create bot --scope 'github.*' --when 'args.owner == "acme" && args.repo == "web"'`,
		Args:    cobra.ExactArgs(1),
		PreRunE: func(cmd *cobra.Command, _ []string) error { return refuseEmpty(cmd, "when", "for") },
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			token.Name = args[0]
			if life > 0 {
				token.Expires = time.Now().Add(life).UTC()
			}
			secret, err := a.admin().CreateToken(ctx, token)
			if err != nil {
				return err
			}
			for _, warning := range a.admin().ScopeWarnings(ctx, token) {
				a.warnf("%s. `dotcall search` shows the ids.", warning)
			}
			return a.report(map[string]string{"name": token.Name, "token": secret}, "%s", secret)
		}),
	}
	f := cmd.Flags()
	f.StringSliceVar(&token.Patterns, "scope", nil, "limit it to the ids that match a `pattern`")
	f.StringVar(&token.When, "when", "", "limit it to the calls that meet a `condition`")
	f.StringVar(&token.Person, "for", "", "the `person` it belongs to, whose credentials it uses")
	f.BoolVar(&token.ReadOnly, "read-only", false, "deny it every write")
	f.BoolVar(&token.AddSources, "add-sources", false, "let its scripts add, refresh and remove sources")
	f.BoolVar(&token.SaveRules, "save-rules", false, `let the answer "always" save a rule`)
	f.Var(duration(&life), "expires", "how long it lasts (default: for ever)")
	return cmd
}
