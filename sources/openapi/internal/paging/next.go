package paging

import (
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/sources/openapi/internal/rawjson"
)

// The folded names that APIs give to the parameters and facts of paging, the surest first.
const (
	cursorParams = "cursor pagetoken nexttoken nextpagetoken startcursor nextcursor pagecursor continuationtoken continuation " +
		"paginationtoken skiptoken marker nextmarker continue scrollid bookmark after pageafter startingafter startafter afterid next nextpage"
	lastIDParams = "startingafter after afterid startafter pageafter sinceid marker"
	pageParams   = "page pagenumber pagenum pageno pageindex currentpage"
	offsetParams = "offset skip startat startindex pageoffset start"

	urlFacts = "odatanextlink nextlink nexturl nextpageurl nextpageuri nextpagelink nexturi nexthref nextrecordsurl nextpage next"
	// A fact that is only called "cursor" or "after" may be this page's own, so it comes last.
	cursorFacts = "nextcursor nextpagetoken nexttoken nextpagecursor nextcontinuationtoken nextmarker continuationtoken " +
		"continuation endcursor aftercursor cursorsafter cursorafter cursorsnext nextafter nextoffset nextpageoffset nextpagestart nextpage next " +
		"paginationtoken continue scrollid bookmark pagetoken cursor marker after"
)

// A step says how to get the next page. The zero step says that there is none.
type step struct {
	url   string
	field Field
	value rawjson.Value
}

func (s step) isEnd() bool { return s.url == "" && s.value == nil }

// A way is one style of paging. It reports false if a page doesn't use it.
type way func(*pager, *page) (step, bool)

func byLink(g *pager, p *page) (step, bool) {
	next, paged := p.nextLink()
	more, _ := p.hasMore()
	return step{url: next}, paged || g.plan.Links && !more && !g.hasNextInBody(p)
}

func (g *pager) hasNextInBody(p *page) bool {
	url, _ := byURL(g, p)
	cursor, _ := byCursor(g, p)
	return !url.isEnd() || !cursor.isEnd()
}

func byURL(_ *pager, p *page) (step, bool) {
	for name := range strings.FieldsSeq(urlFacts) {
		if value, _ := p.find(name); isURL(value.Text(), name) {
			return step{url: value.Text()}, true
		}
	}
	return step{}, false
}

// isURL is careful about a bare "next", which may be a cursor in base64 that starts with a slash.
func isURL(text, name string) bool {
	if name != "next" && name != "nextpage" {
		return text != ""
	}
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") || strings.Contains(text, "?") ||
		strings.HasPrefix(text, "/") && strings.Count(text, "/") > 1 && !strings.ContainsAny(text, "+=")
}

func byCursor(g *pager, p *page) (step, bool) {
	for name := range strings.FieldsSeq(cursorFacts) {
		value, _ := p.find(name)
		if text := value.Text(); text == "" || text == "false" || text == "true" || text == "0" {
			continue
		}
		params := strings.TrimPrefix(name, "next") + " " + name + " " + cursorParams
		if strings.HasPrefix(name, "next") {
			params += " " + pageParams + " " + offsetParams + " token"
		}
		if field, ok := g.plan.field(params); ok {
			return step{field: field, value: value}, true
		}
	}
	// Some APIs hand back an opaque "offset".
	if value, _ := p.find("offset"); value.IsString() && strings.Trim(value.Text(), "0123456789") != "" {
		field, ok := g.plan.field("offset")
		return step{field: field, value: value}, ok
	}
	return step{}, false
}

// byEmptyNext takes a "next" that is there but empty for the end.
func byEmptyNext(_ *pager, p *page) (step, bool) {
	more, _ := p.hasMore()
	value, found := p.find(urlFacts + " nextcursor nextpagetoken nexttoken nextmarker nextoffset continuationtoken")
	return step{}, found && !more && (value.Text() == "" || value.Text() == "false")
}

func byLastID(g *pager, p *page) (step, bool) {
	field, ok := g.plan.field(lastIDParams)
	// Without a flag, "after" may as well be a date.
	if more, _ := p.hasMore(); !ok || !more && among(fold(field.Name), "after marker pageafter") {
		return step{}, false
	}
	if len(p.items) == 0 {
		return step{}, true
	}
	id, _ := p.find("lastid")
	if id.Text() == "" {
		id = p.items[len(p.items)-1].Get("id")
	}
	return step{field: field, value: id}, id.Text() != ""
}

func byPageNumber(g *pager, p *page) (step, bool) {
	field, ok := g.plan.field(pageParams)
	if !ok {
		return step{}, false
	}
	current, err := strconv.Atoi(g.sent(field))
	if err != nil {
		if current, ok = p.number("page currentpage pagenumber pageindex number"); !ok {
			current = field.first(1)
		}
	}
	g.zeroBased = g.zeroBased || current == 0 || field.Default == "0"
	read := current
	if g.zeroBased {
		read++
	}
	if pages, ok := p.number("totalpages pagecount lastpage numpages nbpages pages"); ok && read >= pages || !ok && g.ranOut(p, 0) {
		return step{}, true
	}
	return step{field: field, value: strconv.AppendInt(nil, int64(current+1), 10)}, true
}

func byOffset(g *pager, p *page) (step, bool) {
	field, ok := g.plan.field(offsetParams)
	if !ok {
		return step{}, false
	}
	current, err := strconv.Atoi(g.sent(field))
	if err != nil {
		if current, ok = p.number(fold(field.Name)); !ok {
			current = field.first(0)
		}
	}
	if g.ranOut(p, max(0, current-1)) {
		return step{}, true
	}
	return step{field: field, value: strconv.AppendInt(nil, int64(current+len(p.items)), 10)}, true
}

func (f Field) first(fallback int) int {
	if n, err := strconv.Atoi(f.Default); err == nil && (n == 0 || n == 1) {
		return n
	}
	return fallback
}

// ranOut judges a counted page that follows at least skipped items. A page that is shorter
// than was asked for proves nothing, since servers cap the size, but one shorter than an earlier page does.
func (g *pager) ranOut(p *page, skipped int) bool {
	if more, _ := p.hasMore(); more || len(p.items) == 0 {
		return len(p.items) == 0
	}
	if total, ok := g.total(p); ok {
		return max(g.count, skipped+len(p.items)) >= total
	}
	return len(p.items) < g.longest
}

// byAbsentCursor ends a list whose operation takes a cursor, when the page offers none.
func byAbsentCursor(g *pager, p *page) (step, bool) {
	field, ok := g.plan.field(cursorParams)
	for _, f := range p.facts {
		if f.value.Text() != "" && (strings.Contains(f.name, "next") || strings.Contains(f.name, "cursor") || strings.HasSuffix(f.name, "token")) {
			return step{}, false // it may be a cursor under a name that we don't know
		}
	}
	return step{}, ok && !among(fold(field.Name), lastIDParams)
}
