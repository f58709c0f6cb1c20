package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// addCompletion says what each argument and flag may be. Whatever isn't listed gets the shell's file names.
func (a *app) addCompletion(root *cobra.Command) {
	tools, sourceNames, secrets := a.stored(a.toolChoices), a.stored(a.sourceChoices), a.stored(a.secretChoices)
	approvals, none := a.stored(a.approvalChoices), cobra.NoFileCompletions
	people := a.stored(a.personChoices)
	scripts, schedules := a.stored(a.scriptChoices), byPlace(a.stored(a.scheduleChoices))
	for path, complete := range map[string]cobra.CompletionFunc{
		"call": byPlace(tools), "describe": tools, "types": byPlace(sourceNames), "login": byPlace(sourceNames), "logout": byPlace(sourceNames), "search": none,
		"source show": byPlace(sourceNames), "source refresh": byPlace(sourceNames), "source remove": byPlace(sourceNames),
		"secret set": byPlace(secrets), "secret remove": byPlace(secrets),
		"policy set": byPlace(tools, oneOf("allow ask deny")), "policy check": byPlace(tools), "policy remove": byPlace(a.stored(a.ruleChoices)),
		"token create": none, "token revoke": byPlace(a.stored(a.tokenChoices)), "token rotate": byPlace(a.stored(a.tokenChoices)),
		"person list": none, "person role": byPlace(people, cobra.FixedCompletions(roleChoices(), cobra.ShellCompDirectiveNoFileComp)), "person remove": byPlace(people), "changes": none,
		"script list": none, "script show": byPlace(scripts), "script remove": byPlace(scripts), "schedule add": byPlace(none, scripts),
		"schedule list": none, "schedule run": schedules, "schedule pause": schedules, "schedule resume": schedules, "schedule remove": schedules,
		"runs": byPlace(a.stored(a.runChoices)), "approve": approvals, "deny": approvals,
		"source list": none, "secret list": none, "policy list": none, "token list": none, "mcp": none, "serve": none, "console": none, "demo": none, "doctor": none, "version": none,
	} {
		cmd, _, _ := root.Find(strings.Fields(path))
		cmd.ValidArgsFunction = complete
	}
	addFlagCompletion(root, map[string]cobra.CompletionFunc{
		"source": sourceNames, "scope": tools, "allow": tools, "bearer": secrets, "api-key": secrets, "oauth-secret": secrets,
		"kind": oneOf("openapi graphql mcp folder"), "oauth-flow": oneOf("clientCredentials authorizationCode"),
		"method": oneOf("GET POST PUT PATCH DELETE"), "status": oneOf("running paused completed failed interrupted"),
		"approvals": oneOf("elicit pause client"), "log-level": oneOf("debug info warn error"), "log-format": oneOf("text json"),
	})
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Short, cmd.Long = "Print the script that completes commands and ids in your shell", ""
		cmd.Example = "  dotcall completion bash\n  dotcall completion fish --help"
	}
}

func addFlagCompletion(cmd *cobra.Command, byName map[string]cobra.CompletionFunc) {
	for name, complete := range byName {
		if cmd.LocalFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that has its own
		}
	}
	for _, sub := range cmd.Commands() {
		addFlagCompletion(sub, byName)
	}
}

func oneOf(words string) cobra.CompletionFunc {
	return cobra.FixedCompletions(strings.Fields(words), cobra.ShellCompDirectiveNoFileComp)
}

func byPlace(places ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(places) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return places[len(args)](cmd, args, typed)
	}
}

func completeCommands(help *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	parent, _, _ := help.Root().Find(args)
	for _, sub := range parent.Commands() {
		if !sub.Hidden && strings.HasPrefix(sub.Name(), typed) {
			names = append(names, cobra.CompletionWithDesc(sub.Name(), sub.Short))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

type choice struct{ word, about string }

// stored completes from the store. Pressing Tab never creates one, and never prints an error.
func (a *app) stored(list func(ctx context.Context, typed string) []choice) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (words []string, directive cobra.ShellCompDirective) {
		directive = cobra.ShellCompDirectiveNoFileComp
		if a.readEnvironment(cmd) != nil || !a.hasStore() {
			return nil, directive
		}
		a.options.RequireConfinement, a.logLevel = false, "error"
		if a.open() != nil {
			return nil, directive
		}
		for _, c := range list(cmd.Context(), typed) {
			if !strings.HasPrefix(c.word, typed) || slices.Contains(args, c.word) {
				continue
			}
			if strings.HasSuffix(c.word, ".") {
				directive |= cobra.ShellCompDirectiveNoSpace
			}
			words = append(words, strings.TrimSpace(cobra.CompletionWithDesc(toolsproxy.Visible(c.word), inert(c.about))))
		}
		return words, directive
	}
}

// inert leaves a description nothing that a shell's completion script might expand.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("`$\\", r) {
			return -1
		}
		return r
	}, toolsproxy.Visible(text))
}

func (a *app) hasStore() bool {
	dir, err := a.dataDir()
	if err == nil && a.options.Database == "" {
		_, err = os.Stat(filepath.Join(dir, "dotcall.db"))
	}
	return err == nil
}

// choicesOf takes a failed list for an empty one.
func choicesOf[T any](ctx context.Context, list func(context.Context) ([]T, error), describe func(T) choice) (choices []choice) {
	items, _ := list(ctx)
	for _, item := range items {
		choices = append(choices, describe(item))
	}
	return choices
}

// toolChoices goes one segment at a time, since a source can have thousands of tools.
func (a *app) toolChoices(ctx context.Context, typed string) (choices []choice) {
	prefix := typed[:strings.LastIndex(typed, ".")+1]
	keys := func(path string) []string { return a.srv.Proxy().Keys(ctx, server.LocalCaller(), path) }
	for _, key := range keys(strings.TrimSuffix(prefix, ".")) {
		switch id := prefix + key; {
		case !strings.HasPrefix(id, typed):
		case prefix == "" || len(keys(id)) > 0:
			choices = append(choices, choice{word: id + "."})
		default:
			choices = append(choices, choice{word: id})
		}
	}
	return choices
}

func (a *app) sourceChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.admin().Sources, func(e *sources.Entry) choice { return choice{e.Config.Namespace, e.Title} })
}

func (a *app) secretChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.admin().Secrets().List, func(s credentials.Info) choice { return choice{s.Name, strings.Join(s.Origins, ", ")} })
}

func (a *app) ruleChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.admin().Rules, func(r toolsproxy.Rule) choice { return choice{r.Pattern, string(r.Action)} })
}

func (a *app) tokenChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.admin().Tokens, func(t admin.Token) choice { return choice{word: t.Name} })
}

func (a *app) personChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.admin().People, func(p admin.Person) choice { return choice{p.Name(), p.Label} })
}

func (a *app) scriptChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.admin().Scripts, func(s toolsproxy.Script) choice { return choice{s.Name, s.Description} })
}

func (a *app) scheduleChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.admin().Schedules, func(s admin.Schedule) choice { return choice{s.Name, s.Script} })
}

func (a *app) approvalChoices(ctx context.Context, _ string) []choice {
	return choicesOf(ctx, a.srv.Runs().Pending, func(p runs.Approval) choice { return choice{p.ID, p.Tool} })
}

func (a *app) runChoices(ctx context.Context, _ string) []choice {
	latest := func(ctx context.Context) ([]runs.Summary, error) {
		return a.srv.Runs().List(ctx, runs.Filter{Limit: 50})
	}
	return choicesOf(ctx, latest, func(r runs.Summary) choice { return choice{r.ID, string(r.Status) + ": " + r.Excerpt} })
}
