package server

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/hint"
)

// ForCommandLine words a hint for a person at a terminal.
func ForCommandLine(h hint.Hint) string {
	if step := commandFor(h); step != "" {
		return strings.ToUpper(step[:1]) + step[1:] + "."
	}
	return ""
}

// forAgent words a hint for an agent, which can only pass the command on.
func forAgent(h hint.Hint) string {
	if h.Code == hint.ContinueRun {
		return fmt.Sprintf("To go on, call execute with {\"from\": %q}, and with the mended code if it had a fault: writes that are done get their recorded answers, and aren't sent again.", h.Name)
	}
	if h.Code == hint.UsePlan {
		return `Call execute with {"plan": true} instead, which gives each write a stand-in for its answer.`
	}
	if h.Code == hint.Connect && h.URL != "" {
		return "Ask the user to open " + h.URL + " and connect their account. Then run the script again."
	}
	if step := commandFor(h); step != "" && h.Code != hint.List {
		return "A person can " + step + "."
	}
	return ""
}

func commandFor(h hint.Hint) string {
	name := shellWord(cmp.Or(h.Name, "NAME"))
	switch h.Code {
	case hint.RaiseLimit:
		if flag := limitFlag(h.Name); flag != "" {
			return "raise the limit with " + flag
		}
	case hint.SetSecret:
		if h.Origin != "" {
			name += " --origin " + shellWord(h.Origin)
		}
		return "run `dotcall secret set " + name + "`"
	case hint.Connect:
		step := "run `dotcall login " + name
		if h.Secret != "" {
			step = "run `dotcall secret set " + shellWord(h.Secret)
		}
		if step += " --for " + shellWord(h.Caller) + "`"; h.URL != "" {
			return "open " + h.URL + ", or " + step
		}
		return step
	case hint.List:
		return "list them with `dotcall " + cmp.Or(map[string]string{"runs": "runs", "approvals": "approve"}[h.Name], h.Name+" list") + "`"
	}
	return map[hint.Code]string{
		hint.AllowOrigin:   "add the source with `dotcall source add`, or start dotcall with --allow-host",
		hint.AllowWrites:   "start dotcall without --read-only",
		hint.AskElsewhere:  "start dotcall with --approvals pause, and then answer with `dotcall approve` or in the console",
		hint.LogIn:         "run `dotcall login " + name + "`",
		hint.Authenticate:  "run `dotcall login " + name + "` if it uses OAuth, or else store its key with `dotcall secret set NAME` and add the source with `--bearer NAME`",
		hint.SetOAuth:      "add the source again with --oauth-client-id",
		hint.SetDeviceURL:  "run `dotcall source set " + name + " --oauth-device-url URL` if it has one, or else log in without --device",
		hint.LogInByDevice: "run `dotcall login " + name + " --device`",
		hint.SetBaseURL:    "add the source again with --base-url",
		hint.SetHeader:     "set it with `dotcall source add --header`",
		hint.RaiseAtOnce:   "run `dotcall source set " + name + " --at-once N` if it can take more, or give it a longer --timeout",
		hint.PickKind:      "pick one with --kind",
		hint.UseHTTPKind:   "add the API's base URL with --kind http, which needs no document",
		hint.AddSource:     "add it with `dotcall source add`",
		hint.ImportServers: "import a client's list of servers with `dotcall source import FILE`",
		hint.RefreshSource: "run `dotcall source refresh " + name + "`",
		hint.ShowSource:    "see more with `dotcall source show " + name + "`",
		hint.ShowRun:       "see more with `dotcall runs " + name + "`",
		hint.ContinueRun:   "go on with `dotcall run --from " + name + "`, and the mended script if it had a fault: writes that are done aren't sent again",
		hint.UsePlan:       "pass --plan instead, which gives each write a stand-in for its answer",
		hint.RevokeToken:   "run `dotcall token revoke " + name + "`",
		hint.ReplaceData:   "pass --replace to drop all that it holds",
		hint.PickData:      "check --" + h.Name,
	}[h.Code]
}

func limitFlag(limit string) string {
	if slices.Contains(strings.Fields("time cpu memory total-memory code result calls wait approval upstream-time response document replay"), limit) {
		return "--limit-" + limit
	}
	return map[string]string{
		"busy": "--workers or --queue", "caller-rate": "--caller-rate", "caller-runs": "--caller-runs", "mcp-time": "--mcp-timeout, or the source's own --timeout",
	}[limit]
}

// shellWord quotes a word of a command that a person may paste. A host name can hold ; $ and (.
func shellWord(word string) string {
	if plain, _ := regexp.MatchString(`^[\w.:/@-]+$`, word); plain { // the pattern is valid
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
