package runs

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/shorten"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/summary"
)

// Wording puts approvals into one question of at most limit bytes. If they don't fit whole,
// one is shortened and several are summarised, and the text then ends in "shortened.".
//
// Deprecated: for use inside dotcall only.
func Wording(approvals []Approval, limit int) string {
	const shortened = "\n\nSome of this is shortened."
	heading := "A script asks to do this:\n"
	if len(approvals) > 1 {
		heading = fmt.Sprintf("A script asks to do these %d things:\n", len(approvals))
	}
	cautions, cutCautions := cautionsOf(approvals, limit/4)
	room := limit - len(heading) - len(cautions) - len(shortened)
	body, whole := listWhole(approvals, room)
	switch {
	case whole && !cutCautions:
		return heading + body + cautions
	case whole:
	case len(approvals) == 1:
		body = shortenOne(approvals[0], room)
	default:
		body = summary.Of(callsOf(approvals), room)
	}
	return heading + body + cautions + shortened
}

// Compare sets approvals side by side, in a table of what varies among them.
//
// Deprecated: for use inside dotcall only.
func Compare(approvals []Approval) summary.Table { return summary.Compare(callsOf(approvals)) }

func callsOf(approvals []Approval) []summary.Call {
	calls := make([]summary.Call, len(approvals))
	for i, a := range approvals {
		calls[i] = summary.Call{
			Tool: a.Tool, Method: a.Method, URL: a.URL, Action: a.Action, Arguments: a.Arguments, Options: a.Options,
			Caution: strings.Join(a.Cautions(), " "), Request: a.Request,
		}
	}
	return calls
}

// cautionsOf gives each different caution once.
func cautionsOf(approvals []Approval, limit int) (text string, isCut bool) {
	var said []string
	for _, a := range approvals {
		for _, caution := range a.Cautions() {
			if len(approvals) > 1 {
				caution = a.Tool + ": " + caution
			}
			if !slices.Contains(said, caution) {
				said, text = append(said, caution), text+"\n\n"+toolsproxy.Visible(caution)
			}
		}
	}
	return cut(text, limit), len(text) > limit
}

func listWhole(approvals []Approval, room int) (string, bool) {
	var parts []string
	for _, a := range approvals {
		if len(a.Arguments)+len(a.Options) > room {
			return "", false
		}
		part := "\n" + a.Headline() + show("arguments", a.Arguments, room) + show("options", a.Options, room)
		parts, room = append(parts, part), room-len(part)-1
		if room < 0 {
			return "", false
		}
	}
	return strings.Join(parts, "\n"), true
}

func shortenOne(a Approval, room int) string {
	a.URL, a.Action = cut(a.URL, 500), cut(a.Action, room/2)
	for each := room; ; each /= 2 { // escapes and long characters take more bytes than they count for
		text := "\n" + a.Headline() + show("arguments", a.Arguments, each*3/5) + show("options", a.Options, each/5)
		if len(text) <= room || each < 100 {
			return cut(text, room-len("…"))
		}
	}
}

func show(label string, value []byte, limit int) string {
	if len(value) == 0 {
		return ""
	}
	short, cuts := shorten.JSON(value, limit)
	if len(cuts) > 0 {
		label = fmt.Sprintf("%s (shortened from %d characters)", label, utf8.RuneCount(value))
	}
	return fmt.Sprintf("\n  %s: %s", label, toolsproxy.Visible(string(short)))
}
