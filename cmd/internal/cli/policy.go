package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy"
)

func (a *app) policyCommand() *cobra.Command {
	cmd := group("policy", "Say which tools are allowed, ask first, or are denied", `  dotcall policy set 'github.*.delete*' deny
  dotcall policy check github.repos.delete`,
		a.policySetCommand(),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the rules", Example: `  dotcall policy list`,
			Args: cobra.NoArgs, RunE: a.withServer(a.listRules),
		},
		a.policyRemoveCommand(),
		a.policyCheckCommand(),
	)
	cmd.Long = cmd.Short + `.

In a pattern, * stands for any characters, and a source or group covers all that
is in it. Any deny wins, and then an ask with --by-other or whose condition holds.
Otherwise the pattern with the most literal characters does, then a rule with a
condition or a caller, and then ask. With no rule, reads are allowed and writes ask.`
	return cmd
}

func addRuleFlags(cmd *cobra.Command, rule *toolsproxy.Rule) *cobra.Command {
	cmd.Flags().StringVar(&rule.When, "when", "", "the rule's `condition`, in CEL")
	cmd.Flags().StringVar(&rule.Caller, "caller", "", "the `name` of the rule's one caller, such as a token's")
	return cmd
}

func (a *app) policySetCommand() *cobra.Command {
	var rule toolsproxy.Rule
	cmd := addRuleFlags(&cobra.Command{
		Use: "set PATTERN allow|ask|deny", Short: "Add a rule, or replace the one with this pattern, condition and caller",
		Example: `  dotcall policy set github.issues.create allow --when 'args.repo == "web"' --caller ci
  dotcall policy set 'stripe.*' ask`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			rule.Pattern, rule.Action = args[0], toolsproxy.Action(args[1])
			rule = rule.Tidy()
			if err := cmp.Or(refuseEmpty(cmd, "when", "caller"), rule.Check()); err != nil {
				return exitError{exitUsage, err}
			}
			return a.withServer(func(ctx context.Context, _ []string) error {
				if err := a.admin().SetRule(ctx, rule); err != nil {
					return err
				}
				return a.reportRule(ctx, rule)
			})(cmd, args)
		},
	}, &rule)
	cmd.Flags().BoolVar(&rule.ByOther, "by-other", false, "with ask: someone other than the caller must approve")
	return cmd
}

// refuseEmpty keeps a shell variable that isn't set from making a narrow grant into a wide one.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return usageErrorf("--%s is empty. Give it a value, or leave it out", name)
		}
	}
	return nil
}

func (a *app) listRules(ctx context.Context, _ []string) error {
	rules, err := a.admin().Rules(ctx)
	if err != nil {
		return err
	}
	heading, columns := "PATTERN\tACTION", 2
	if slices.ContainsFunc(rules, func(r toolsproxy.Rule) bool { return r.Name() != r.Pattern }) {
		heading, columns = heading+"\tCALLER\tWHEN", 4
	}
	return printList(a, rules, "There are no rules, so reads are allowed and writes ask.", heading, func(r toolsproxy.Rule) []string {
		return []string{r.Pattern, r.Effect(), r.Caller, r.When}[:columns]
	})
}

func (a *app) policyRemoveCommand() *cobra.Command {
	var rule toolsproxy.Rule
	return addRuleFlags(&cobra.Command{
		Use: "remove PATTERN", Aliases: []string{"rm"}, Short: "Remove a rule",
		Example: `  dotcall policy remove 'stripe.*'
  dotcall policy remove github.issues.create --when 'args.repo == "web"' --caller ci`,
		Args: cobra.ExactArgs(1),
		RunE: a.withServer(func(ctx context.Context, args []string) (err error) {
			rule.Pattern = args[0]
			if rule.Name() == rule.Pattern {
				err = a.admin().RemoveRule(ctx, rule.Pattern)
			} else {
				err = a.admin().RemoveExactRule(ctx, rule)
			}
			if err != nil {
				return err
			}
			return a.report(map[string]string{"removed": args[0]}, "Removed the rule %s.", rule.Tidy().Name())
		}),
	}, &rule)
}

func (a *app) policyCheckCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "check ID [JSON | @FILE | -]", Short: "Say which rule decides a tool, or a call with these arguments",
		Example: `  dotcall policy check github.repos.delete
  dotcall policy check github.issues.create '{"owner": "acme", "repo": "web", "body": {"title": "x"}}' --caller ci`,
		Args: cobra.RangeArgs(1, 2),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			caller, err := a.admin().Caller(ctx, cmp.Or(name, server.LocalCaller().Name))
			if err != nil {
				return err
			}
			var arguments []byte
			if len(args) == 2 {
				value, err := a.readArguments(args[1])
				if err != nil {
					return err
				}
				arguments = value.JSON()
			}
			v, err := a.srv.Proxy().CheckCall(ctx, caller, args[0], arguments)
			if err != nil {
				return err
			}
			return a.report(v, "%s", verdictText(v))
		}),
	}
	cmd.Flags().StringVar(&name, "caller", "", "check for the caller with this `name` (default local)")
	return cmd
}

func verdictText(v toolsproxy.Verdict) string {
	why := "because " + v.Reason
	switch {
	case v.Rule != nil && v.Rule.When != "":
		why = "by the rule " + v.Rule.Name() + ", " + why
	case v.Rule != nil:
		why = "by the rule " + v.Rule.Name()
	}
	if v.Rule != nil && v.Rule.ByOther {
		why += "; someone other than the caller must approve"
	}
	return strings.TrimSpace(fmt.Sprintf("%s: %s, %s\n%s", v.ID, v.Action, why, v.Note))
}

// reportRule says how many tools a rule reaches, since a misspelt deny protects nothing.
func (a *app) reportRule(ctx context.Context, rule toolsproxy.Rule) error {
	decided, err := a.warnOfReach(ctx, rule)
	if err != nil {
		return err
	}
	a.warnOfCondition(ctx, rule)
	return a.report(rule, "%s: %s, for %s.", rule.Name(), rule.Effect(), plural(decided, "tool"))
}

// warnOfReach returns the number of tools that a stored rule decides.
func (a *app) warnOfReach(ctx context.Context, rule toolsproxy.Rule) (int, error) {
	matched, overruled, err := a.srv.Proxy().Coverage(ctx, rule)
	if err != nil {
		return 0, err
	}
	if matched == 0 {
		a.warnf("no tool matches %s yet. `dotcall search` shows the ids.", rule.Pattern)
	} else if overruled == matched {
		a.warnf("another rule wins for all that %s matches. `dotcall policy check ID` says which.", rule.Pattern)
	}
	return matched - overruled, nil
}

func (a *app) warnOfCondition(ctx context.Context, rule toolsproxy.Rule) {
	for _, warning := range a.admin().RuleWarnings(ctx, rule) {
		a.warnf("%s", warning)
	}
}
