package runs

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/shorten"
)

// Wording puts approvals into one question of about limit characters. What it shortens, it says so.
//
// Deprecated: for use inside dotcall only.
func Wording(approvals []Approval, limit int) string {
	var b strings.Builder
	if len(approvals) == 1 {
		b.WriteString("A script asks to do this:\n")
	} else {
		fmt.Fprintf(&b, "A script asks to do these %d things:\n", len(approvals))
	}
	each, shortened := max(limit/len(approvals), 200), false
	show := func(label string, value []byte) {
		if len(value) == 0 {
			return
		}
		short, cuts := shorten.JSON(value, each)
		if len(cuts) > 0 {
			label, shortened = fmt.Sprintf("%s (shortened from %d characters)", label, utf8.RuneCount(value)), true
		}
		fmt.Fprintf(&b, "  %s: %s\n", label, toolsproxy.Visible(string(short)))
	}
	said := map[string]bool{}
	for _, a := range approvals {
		if url := cut(a.URL, max(each, 500)); url != a.URL {
			a.URL, shortened = url+" (shortened)", true
		}
		b.WriteString("\n" + a.Headline() + "\n")
		for _, caution := range a.Cautions() {
			if !said[caution] {
				b.WriteString("  " + caution + "\n")
			} else {
				b.WriteString("  The same caution as above holds.\n")
			}
			said[caution] = true
		}
		show("arguments", a.Arguments)
		show("options", a.Options)
	}
	if shortened {
		b.WriteString("\nSome of this is shortened.")
	}
	return strings.TrimSuffix(b.String(), "\n")
}
