package console

import (
	"cmp"

	"github.com/dotcall/dotcall/outbound/hint"
)

// wording points to a page or a control, and names no flag.
func wording(h hint.Hint) string {
	if h.Code == hint.RaiseLimit && h.Name != "" {
		return "Whoever runs the server sets this limit."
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
		hint.PickKind:      "Pick its kind under More options.",
		hint.UseHTTPKind:   "Give the API's base URL, and pick the kind http under More options: it needs no document.",
		hint.AddSource:     "Under Sources you can give a URL or upload a file.",
		hint.RefreshSource: "Choose Refresh on the source's page.",
		hint.UsePlan:       "Choose Plan instead, which gives each write a stand-in for its answer.",
		hint.ShowSource:    "The source's page has more.",
	}[h.Code]
}
