package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/hint"
)

// wording points to a page or a control, and names no flag.
func wording(h hint.Hint) string {
	if h.Code == hint.RaiseLimit && h.Name != "" {
		return "Whoever runs the server sets this limit."
	}
	if h.Code == hint.SetSecret && h.Name == "" {
		return "The key itself goes in the field for its value."
	}
	return map[hint.Code]string{
		hint.AllowOrigin:   "Add a source for that address under Sources.",
		hint.SetSecret:     "Set it under Secrets, with " + cmp.Or(h.Origin, "where it may go") + " among its origins.",
		hint.LogIn:         "Choose “Log in with OAuth” on the source's page.",
		hint.LogInByDevice: "That works only on the command line. To log in here, give the source an authorization URL.",
		hint.Connect:       "Connect your account under “Your accounts”.",
		hint.Authenticate:  "Give the source a credential, or log in on its page.",
		hint.SetOAuth:      "Give its id under “Set the credential”.",
		hint.SetBaseURL:    "Give it a base URL: under Settings on its page, or under More options when you add it.",
		hint.RaiseAtOnce:   "If the source can take more, raise “Calls at once” under Settings on its page.",
		hint.PickKind:      "Pick its kind under More options.",
		hint.UseHTTPKind:   "Give the API's base URL, and pick the kind http under More options: it needs no document.",
		hint.AddSource:     "Under Sources you can give a URL or upload a file.",
		hint.RefreshSource: "Choose Refresh on the source's page.",
		hint.UsePlan:       "Choose Plan instead, which gives each write a stand-in for its answer.",
		hint.ShowRun:       "The run's page, under Runs, has more.",
		hint.RevokeToken:   "Choose Revoke in its row under Tokens.",
		hint.AllowWrites:   "Whoever runs the server can allow writes.",
		hint.ImportServers: "Give the server's address in the field URL.",
		hint.ShowSource:    "The source's page has more.",
	}[h.Code]
}

// withLabels rewords an error about a source's credential, which names its settings as a script or a file writes them.
func withLabels(text string) string {
	problem, ok := strings.CutPrefix(text, "auth: ")
	if !ok {
		return text
	}
	return "the credential can't be used: " + strings.NewReplacer(
		"`secret`", "“Secret name”", "`name`", "“Under the name”", "`in`", "“It goes in”", "`username`", "“User name”", "`flow`", "“Flow”",
		"`clientId`", "“Client id”", "`authorizationUrl`", "“Authorization URL”", "`tokenUrl`", "“Token URL”",
	).Replace(problem)
}

// ProblemIsSentence says whether the problem may be shown with a capital: it must start with a word of ours, and not with a name or with what was typed.
func (p page) ProblemIsSentence() bool {
	const ours = "a an the this that there it its no nothing only give name pick you your one someone"
	first, _, _ := strings.Cut(p.Problem, " ")
	for _, values := range p.form {
		if slices.ContainsFunc(values, func(typed string) bool { return strings.HasPrefix(strings.TrimSpace(typed)+" ", first+" ") }) {
			return false
		}
	}
	return slices.Contains(strings.Fields(ours), first)
}
