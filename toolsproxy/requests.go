package toolsproxy

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
)

// noteRequests records what a call sent to its API, once the call has its outcome. failure may be nil.
func (c *call) noteRequests(failure *sources.Error) {
	if c.meter == nil {
		return
	}
	r := &c.record
	sent, asked := c.meter.Stop()
	r.Asked = asked
	if c.target.namespace == builtinNamespace {
		return
	}
	// The API is at fault unless the call stopped at a limit, a rule or a credential of ours.
	ours := failure != nil && !failure.MayHaveArrived &&
		(failure.Name == sources.LimitError || failure.Name == sources.DeniedError || failure.Name == sources.AuthError)
	if len(sent) == 0 && r.Method == "" && !ours { // a local program or a folder
		sent = []outbound.Sent{{Took: max(r.Took-asked, 0)}}
	}
	for i := 1; i < len(sent); i++ {
		if sent[i-1].Failed {
			r.Retries++
		}
	}
	// An API can refuse in the body of a 200.
	if len(sent) > 0 && r.Outcome != Done && !ours && (failure == nil || failure.Name != sources.SourceError) {
		sent[len(sent)-1].Failed = true
	}
	r.Requests = append([]outbound.Sent{}, sent...)
	if further := int(c.furtherPages.Load()); further > 0 {
		r.Pages = further + 1
	}
}

// Target says in a few words what the call was made on, like "PATCH /orders/7". It has
// the arguments too where the path says little: for a POST, and for a tool that has no URL.
func (r CallRecord) Target() string {
	const longest = 120
	if r.Sensitive {
		return "(sensitive)"
	}
	var words []string
	if u, err := url.Parse(r.URL); err == nil && r.URL != "" {
		words = append(words, r.Method, u.RequestURI())
	}
	if (len(words) == 0 || r.Method == http.MethodPost) && string(r.Arguments) != "{}" {
		words = append(words, string(r.Arguments[:min(len(r.Arguments), longest+1)]))
	}
	target := strings.Join(words, " ")
	if len(target) > longest {
		return strings.ToValidUTF8(target[:longest], "") + "…"
	}
	return target
}
