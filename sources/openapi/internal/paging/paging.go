// Package paging follows an operation's pages for the option {all: true}.
//
// Documents rarely say how they page, so the first response decides, together
// with the names of the operation's parameters. The one rule is that a part is
// never returned as the whole: when the way is unclear, or ends while the API
// says that there is more, the call fails and says why.
package paging

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/openapi/internal/rawjson"
)

// A Plan is what the document says that bears on paging.
type Plan struct {
	Fields []Field
	Links  bool // the response declares a Link header
}

// A Field is an input that might choose a page.
type Field struct {
	Name    string
	In      string // "query", "header", "json" or "form"
	Default string
}

// Likely reports whether the operation looks paged.
func (p Plan) Likely() bool {
	_, ok := p.field(cursorParams + " " + lastIDParams + " " + pageParams + " " + strings.TrimSuffix(offsetParams, " start"))
	return ok || p.Links
}

func (p Plan) field(names string) (Field, bool) {
	folded := make([]string, len(p.Fields))
	for i, field := range p.Fields {
		folded[i] = fold(field.Name)
	}
	for name := range strings.FieldsSeq(names) {
		for i, field := range p.Fields {
			if folded[i] == name || field.In == "header" && strings.TrimPrefix(folded[i], "xms") == name {
				return field, true
			}
		}
	}
	return Field{}, false
}

// Limits bound the whole list.
type Limits struct {
	Items int // what the script asked for; 0 means all
	Bytes int64
}

// A Sender makes one request. It fails unless the answer is a success, whose body it gives as JSON.
type Sender func(outbound.Request) (*outbound.Response, []byte, error)

type pager struct {
	plan   Plan
	limits Limits
	req    outbound.Request
	seen   map[[sha256.Size]byte]bool // requests and lists

	path      []string // to the list in a response
	way       way
	zeroBased bool
	pages     int
	count     int
	longest   int
	out       []byte
}

// All sends a request and those for its further pages. It returns the last response, and every item as one array.
func All(first outbound.Request, plan Plan, limits Limits, send Sender) (*outbound.Response, []byte, error) {
	g := &pager{plan: plan, limits: limits, req: first, seen: map[[sha256.Size]byte]bool{}, out: []byte("[")}
	g.repeats(requestKey(first))
	for {
		resp, body, err := send(g.req)
		if err != nil {
			return nil, nil, g.onPage(err)
		}
		done, err := g.take(resp, body)
		if err != nil {
			return nil, nil, err
		}
		if done {
			return resp, append(g.out, ']'), nil
		}
	}
}

func (g *pager) onPage(err error) error {
	failure, ok := errors.AsType[*sources.Error](err)
	if !ok || g.pages == 0 {
		return err
	}
	told := *failure
	told.Message = fmt.Sprintf("page %d failed, after %d items: %s", g.pages+1, g.count, failure.Message)
	return &told
}

func (g *pager) unclear(reason string) error {
	return sources.Errorf(sources.SourceError, "{all: true} can't follow this operation's pages: %s. It stopped at page %d, with %d items. "+
		"Call it without all, read the response, and ask for each page in a loop", reason, max(g.pages, 1), g.count)
}

// take adds a page, and makes g.req the request for the next one.
func (g *pager) take(resp *outbound.Response, body []byte) (done bool, err error) {
	p, err := g.read(resp, body)
	if err != nil {
		return false, g.unclear(err.Error())
	}
	if g.pages++; len(p.items) > 0 && g.repeats(p.list) {
		return true, g.checkEnd(p, "the API sent the same page twice")
	}
	if full, err := g.keep(p); full || err != nil {
		return true, err
	}
	next, known := g.next(p)
	g.longest = max(g.longest, len(p.items))
	switch {
	case !known:
		return false, g.unclear("there is no Link header, next URL, cursor, page number or offset that it recognises")
	case next.isEnd():
		return true, g.checkFlag(p, "the response gives no way to the next page")
	}
	if err := g.advance(next, resp); err != nil {
		return false, err
	}
	if g.repeats(requestKey(g.req)) {
		return true, g.checkEnd(p, "the API leads back to a page that was read already")
	}
	return false, nil
}

func (g *pager) read(resp *outbound.Response, text []byte) (*page, error) {
	body, err := rawjson.Compact(text)
	if err != nil {
		return nil, err
	}
	if resp.Partial {
		return nil, errors.New("its response is a stream that didn't end")
	}
	if body.Get("ok").Text() == "false" || body.Get("success").Text() == "false" {
		return nil, errors.New("the response reports a failure")
	}
	if g.count == 0 {
		g.path, err = findList(body)
	}
	list := at(body, g.path)
	if list.IsArray() {
		return newPage(body, list, resp.Header), nil
	}
	// Many APIs leave an empty list out.
	p := newPage(body, nil, resp.Header)
	_, goesOn := byCursor(g, p)
	if omitted := g.count > 0 && list.IsNull() || errors.Is(err, errNoList) && (goesOn || body.IsNull() || string(body) == "{}"); omitted && body.Get("error").IsNull() {
		return p, nil
	}
	if err == nil {
		err = errNoList
	}
	return nil, err
}

func (g *pager) keep(p *page) (full bool, err error) {
	for _, item := range p.items {
		if g.count > 0 {
			g.out = append(g.out, ',')
		}
		if g.out, g.count = append(g.out, item...), g.count+1; g.count == g.limits.Items {
			return true, nil
		}
	}
	if int64(len(g.out)) > g.limits.Bytes {
		return false, &sources.Error{Name: sources.LimitError, Limit: "response", Message: fmt.Sprintf(
			"the first %d pages (%d items) are larger than the limit of %d bytes (--limit-response). Narrow the request, or set maxItems", g.pages, g.count, g.limits.Bytes)}
	}
	return false, nil
}

// next keeps to the way that the first page showed.
func (g *pager) next(p *page) (next step, known bool) {
	if more, known := p.hasMore(); known && !more {
		return step{}, true
	}
	if g.way != nil {
		next, _ = g.way(g, p)
		return next, true
	}
	for _, try := range []way{byLink, byURL, byCursor, byEmptyNext, byLastID, byPageNumber, byOffset} {
		if next, ok := try(g, p); ok {
			g.way = try
			return next, true
		}
	}
	if total, ok := g.total(p); ok {
		return step{}, g.count >= total
	}
	_, ended := byAbsentCursor(g, p)
	return step{}, ended || len(p.items) == 0
}

// total ignores a figure that is below the count so far, which must mean something else.
func (g *pager) total(p *page) (int, bool) {
	total, ok := p.total()
	return total, ok && total >= g.count
}

func (g *pager) checkFlag(p *page, reason string) error {
	if more, _ := p.hasMore(); more {
		return g.unclear(reason + ", though it says that there are more")
	}
	return nil
}

// checkEnd decides whether a repeat is the end, as it is for APIs that hand the last cursor back.
func (g *pager) checkEnd(p *page, reason string) error {
	if total, ok := g.total(p); ok && total > g.count {
		return g.unclear(fmt.Sprintf("%s, though it says that there are %d items", reason, total))
	}
	return g.checkFlag(p, reason)
}

func (g *pager) repeats(data []byte) bool {
	sum := sha256.Sum256(data)
	seen := g.seen[sum]
	g.seen[sum] = true
	return seen
}

func requestKey(req outbound.Request) []byte {
	return fmt.Appendf(nil, "%s %v %s", req.URL, req.Header, req.Body)
}

// sent gives a field's value in the current request.
func (g *pager) sent(field Field) string {
	switch field.In {
	case "header":
		return g.req.Header.Get(field.Name)
	case "json":
		return rawjson.Value(g.req.Body).Get(field.Name).Text()
	case "form":
		return (&url.URL{RawQuery: string(g.req.Body)}).Query().Get(field.Name)
	}
	return g.req.URL.Query().Get(field.Name)
}

func (g *pager) advance(next step, resp *outbound.Response) error {
	if next.url != "" {
		return g.follow(next.url, resp)
	}
	target, name, text := *g.req.URL, next.field.Name, next.value.Text()
	g.req.URL, g.req.Header = &target, g.req.Header.Clone()
	switch next.field.In {
	case "header":
		g.req.Header.Set(name, text)
		return exchange.CheckHeader(name, text)
	case "json":
		g.req.Body = withMember(g.req.Body, name, next.value)
		g.labelBody("application/json")
	case "form":
		form := url.URL{RawQuery: string(g.req.Body)}
		exchange.SetQuery(&form, name, text)
		g.req.Body = []byte(form.RawQuery)
		g.labelBody("application/x-www-form-urlencoded")
	default:
		exchange.SetQuery(&target, name, text)
	}
	return nil
}

func (g *pager) labelBody(contentType string) {
	if g.req.Header.Get("Content-Type") == "" {
		g.req.Header.Set("Content-Type", contentType)
	}
}

func withMember(object rawjson.Value, name string, value rawjson.Value) []byte {
	out := []byte("{")
	for other, member := range object.Members() {
		if other != name {
			out = slices.Concat(rawjson.AppendQuote(out, other), []byte(":"), member, []byte(","))
		}
	}
	return slices.Concat(rawjson.AppendQuote(out, name), []byte(":"), value, []byte("}"))
}

func (g *pager) follow(link string, resp *outbound.Response) error {
	target, err := resp.URL.Parse(link)
	if err != nil {
		return g.unclear("the link to the next page is not a valid URL")
	}
	if target.Scheme == "http" && target.Host == g.req.URL.Host { // a server behind a proxy that ends TLS
		target.Scheme = g.req.URL.Scheme
	}
	target.User, target.RawQuery = nil, strings.ReplaceAll(target.RawQuery, " ", "%20")
	if origin := outbound.Origin(target); origin != outbound.Origin(g.req.URL) {
		return sources.Errorf(sources.DeniedError, "page %d is on another origin, %s, and {all: true} stays on %s. Ask for each page in a loop",
			g.pages+1, origin, outbound.Origin(g.req.URL))
	}
	if g.req.Method != http.MethodGet && target.Path != g.req.URL.Path {
		return g.unclear("the next page is on another route, where this " + g.req.Method + " wasn't approved")
	}
	g.req.URL = target
	return nil
}
