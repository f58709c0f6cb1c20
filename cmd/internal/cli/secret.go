package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) secretCommand() *cobra.Command {
	return group("secret", "Store the credentials that sources use", `  dotcall secret set shop_token
  dotcall secret list`,
		a.secretSetCommand(),
		a.secretListCommand(),
		a.secretUnbindCommand(),
		a.secretRemoveCommand(),
	)
}

func (a *app) secretListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the secrets, without their values", Example: `  dotcall secret list`, Args: cobra.NoArgs}
	return a.withKeeper(cmd, func(ctx context.Context, keeper *admin.Admin, _ []string) error {
		secrets, err := keeper.SecretUses(ctx)
		if err != nil {
			return err
		}
		for _, secret := range secrets {
			a.warnOfGaps(secret)
		}
		secrets = slices.DeleteFunc(secrets, func(s admin.SecretUse) bool { return s.Kind == "missing" })
		return printList(a, secrets, "There are no secrets. Store one with `dotcall secret set NAME`.", "SECRET\tFROM\tGOES TO\tUSED BY", func(s admin.SecretUse) []string {
			return []string{s.Name, s.Kind, cmp.Or(strings.Join(s.Origins, ", "), "nowhere yet"), cmp.Or(strings.Join(s.UsedBy, ", "), "no source")}
		})
	})
}

func (a *app) warnOfGaps(secret admin.SecretUse) {
	for _, gap := range secret.Gaps {
		a.warnf("%s", hint.Wording(server.ForCommandLine).Append(gap.String(), hint.Hint{Code: hint.SetSecret, Name: gap.Secret, Origin: cmp.Or(gap.Origins...)}))
	}
}

func (a *app) warnOfImpact(impact admin.Impact) {
	if impact.Warning != "" {
		a.warnf("%s.", impact.Warning)
	}
}

func (a *app) secretUnbindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "unbind NAME ORIGIN...", Short: "Keep a secret from going to an origin",
		Example: `  dotcall secret unbind shop_token https://old.shop.example`, Args: cobra.MinimumNArgs(2),
	}
	return a.withKeeper(cmd, func(ctx context.Context, keeper *admin.Admin, args []string) error {
		name, origins := args[0], args[1:]
		impact, err := keeper.ImpactOfUnbinding(ctx, name, origins)
		if err != nil {
			return err
		}
		if err := keeper.UnbindSecret(ctx, name, origins); err != nil {
			return err
		}
		a.warnOfImpact(impact)
		use, err := keeper.UseOf(ctx, name)
		if err != nil {
			return err
		}
		return a.report(use, "Unbound %s. It goes to %s.", name, cmp.Or(strings.Join(use.Origins, ", "), "no origin"))
	})
}

func (a *app) secretRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a secret", Example: `  dotcall secret remove shop_token`, Args: cobra.ExactArgs(1)}
	return a.withKeeper(cmd, func(ctx context.Context, keeper *admin.Admin, args []string) error {
		use, _ := keeper.UseOf(ctx, args[0]) // a secret can be removed without its key
		a.warnOfImpact(use.OfRemoving())
		if err := keeper.RemoveSecret(ctx, args[0]); err != nil {
			return err
		}
		return a.report(map[string]string{"removed": args[0]}, "Removed the secret %s.", args[0])
	})
}

// withKeeper gives a command the flag --for, and runs it with the Admin whose secrets and logins are meant.
func (a *app) withKeeper(cmd *cobra.Command, run func(ctx context.Context, keeper *admin.Admin, args []string) error) *cobra.Command {
	name := cmd.Flags().String("for", "", "the `caller` whose own it is, for sources that are per caller")
	cmd.PreRunE = func(*cobra.Command, []string) error { return refuseEmpty(cmd, "for") }
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) (err error) {
		keeper := a.admin()
		if *name != "" {
			if keeper, err = keeper.For(ctx, *name); err != nil {
				return err
			}
		}
		return run(ctx, keeper, args)
	})
	return cmd
}

func (a *app) secretSetCommand() *cobra.Command {
	var secret credentials.Secret
	var origins []string
	cmd := &cobra.Command{
		Use:   "set NAME [-- COMMAND...]",
		Short: "Store a secret from standard input, or point it at a variable, file or command",
		Long: `Store a secret from standard input, or point it at a variable, file or command.

A secret goes only to the origins that it is bound to, by --origin or by
"dotcall source add". With --origin and an empty value, the old value stays.`,
		Example: `  dotcall secret set shop_token
  gh auth token | dotcall secret set github --origin https://api.github.com
  dotcall secret set github --for person:ann
  dotcall secret set stripe --env STRIPE_KEY
  dotcall secret set stripe -- op read op://dev/stripe/key`,
		Args: cobra.MinimumNArgs(1),
	}
	a.withKeeper(cmd, func(ctx context.Context, keeper *admin.Admin, args []string) (err error) {
		secret.Command = args[1:]
		if len(args) > 1 && cmd.ArgsLenAtDash() != 1 {
			return usageErrorf("the value goes on standard input, where your shell's history doesn't keep it")
		}
		for i, text := range origins {
			if origins[i], err = outbound.ParseOrigin(text); err != nil {
				return usageErrorf("--origin: %v", err)
			}
		}
		return a.setSecret(ctx, keeper, args[0], secret, origins, cmd.Flags().Changed("for"))
	})
	cmd.Flags().StringSliceVar(&origins, "origin", nil, "let the secret go to this `URL`'s origin")
	cmd.Flags().StringVar(&secret.Env, "env", "", "read it from this `variable` of the server")
	cmd.Flags().StringVar(&secret.File, "file", "", "read it from this `file`")
	cmd.MarkFlagsMutuallyExclusive("env", "file")
	return cmd
}

func (a *app) setSecret(ctx context.Context, keeper *admin.Admin, name string, secret credentials.Secret, origins []string, isOwn bool) (err error) {
	before, _ := keeper.UseOf(ctx, name) // storing it says what is wrong
	// Where a person types the value, they can still stop.
	_, isTerminal := terminalOf(a.Stdin)
	if isTerminal {
		a.warnOfImpact(before.OfReplacing())
	}
	onlyBinds := false
	if secret.Env == "" && secret.File == "" && len(secret.Command) == 0 {
		if secret.Value, err = a.readSecret(ctx, name); err != nil {
			return err
		}
		if onlyBinds = secret.Value == ""; onlyBinds && len(origins) == 0 {
			return usageErrorf("the value is empty, so nothing was stored. Pipe it in, like: gh auth token | dotcall secret set %s", name)
		}
	}
	if !isTerminal && !onlyBinds {
		a.warnOfImpact(before.OfReplacing())
	}
	if err := keeper.SetSecret(ctx, name, secret, origins); err != nil {
		return err
	}
	use, err := keeper.UseOf(ctx, name)
	if err != nil {
		return err
	}
	a.warnOfGaps(use)
	switch {
	case len(use.Origins) > 0:
		return a.report(use, "Stored %s. It goes only to %s.", name, strings.Join(use.Origins, ", "))
	case len(use.UsedBy) > 0:
		return a.report(use, "Stored %s, for %s.", name, strings.Join(use.UsedBy, ", "))
	case isOwn:
		return a.report(use, "Stored %s as that caller's own. Only a source that names it and has --per-caller uses it.", name)
	}
	return a.report(use, "Stored %s. Use it with `dotcall source add NAME LOCATION --bearer %[1]s`.", name)
}

func (a *app) readSecret(ctx context.Context, name string) (string, error) {
	fd, isTerminal := terminalOf(a.Stdin)
	if !isTerminal {
		data, err := a.readText("-", 1<<20)
		return strings.TrimSpace(string(data)), err
	}
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // after Ctrl-C, echo must come back if it can
	a.notef("Value of %s (not shown): ", name)
	defer a.notef("\n")
	return interruptible(ctx.Done(), func() (string, error) {
		value, err := term.ReadPassword(fd)
		return strings.TrimSpace(string(value)), err
	})
}
