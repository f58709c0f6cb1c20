package paging

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/sources/openapi/internal/rawjson"
)

// A page is one response, split into its list and what it says about the list.
type page struct {
	list   rawjson.Value
	items  []rawjson.Value
	facts  []fact
	header http.Header
}

// A fact is a scalar outside the list. Its names are folded.
type fact struct {
	parent, name string
	value        rawjson.Value
}

// fold makes next_page, nextPage and page[next] comparable.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
}

// among reports whether a folded name is one of the words in a list.
func among(name, list string) bool {
	for word := range strings.FieldsSeq(list) {
		if word == name {
			return true
		}
	}
	return false
}

const (
	maxDepth  = 3
	listNames = "data items results result value values records entries elements content hits edges nodes list rows resources objects"
	sideNames = "errors warnings messages links included includes meta metadata responsemetadata facets aggregations sort filters fields columns schemas pagination paging"
)

type candidate struct {
	path []string
	rank int
}

var errNoList = errors.New("its response holds no list")

// findList picks the array that the pages divide, and refuses to choose between equals.
func findList(body rawjson.Value) ([]string, error) {
	if body.IsArray() {
		return nil, nil
	}
	found := candidates(body, nil)
	slices.SortStableFunc(found, func(a, b candidate) int { return b.rank - a.rank })
	if len(found) == 0 {
		return nil, errNoList
	}
	if len(found) > 1 && found[0].rank == found[1].rank && len(at(body, found[0].path)) > len("[]") {
		return nil, fmt.Errorf("its response holds several lists (%s and %s)", strings.Join(found[0].path, "."), strings.Join(found[1].path, "."))
	}
	return found[0].path, nil
}

func candidates(object rawjson.Value, path []string) (found []candidate) {
	for name, value := range object.Members() {
		here := append(slices.Clip(path), name)
		switch {
		case among(fold(name), sideNames) && (fold(name) != "messages" || !value.IsArray()):
		case value.IsArray():
			rank := maxDepth - len(path)
			if among(fold(name), listNames) {
				rank += 40
			}
			if len(value) > len("[]") {
				rank += 10
			}
			if value[1] == '{' {
				rank += 10
			}
			if fold(name) == "messages" { // the list itself for some APIs, and notices for others
				rank--
			}
			found = append(found, candidate{here, rank})
		case len(here) < maxDepth:
			found = append(found, candidates(value, here)...)
		}
	}
	return found
}

func at(value rawjson.Value, path []string) rawjson.Value {
	for _, name := range path {
		value = value.Get(name)
	}
	return value
}

func newPage(body, list rawjson.Value, header http.Header) *page {
	p := &page{list: list, items: slices.Collect(list.Items()), header: header}
	p.collect(body, "", 0)
	for name, values := range header {
		if name = fold(strings.TrimPrefix(strings.TrimPrefix(name, "X-"), "Ms-")); len(values) > 0 && name != "link" {
			p.facts = append(p.facts, fact{"", strings.TrimPrefix(name, "pagination"), rawjson.AppendQuote(nil, values[0])})
		}
	}
	return p
}

// collect notes an object's own scalars before those nested in it.
func (p *page) collect(object rawjson.Value, parent string, depth int) {
	for name, value := range object.Members() {
		if !value.IsObject() && !value.IsArray() {
			p.facts = append(p.facts, fact{parent, fold(name), value})
		}
	}
	for name, value := range object.Members() {
		if name = fold(name); value.IsObject() && depth < maxDepth {
			p.collect(value, name, depth+1)
		} else if among(name, "links link") {
			for link := range value.Items() {
				if link.Get("rel").Text() == "next" || link.Get("relation").Text() == "next" {
					p.collect(link, "next", maxDepth)
				}
			}
		}
	}
}

// find returns the first fact that has one of some names.
func (p *page) find(names string) (rawjson.Value, bool) {
	for name := range strings.FieldsSeq(names) {
		for _, f := range p.facts {
			if f.name == name || f.parent != "" && f.parent+f.name == name {
				return f.value, true
			}
		}
	}
	return nil, false
}

func (p *page) number(names string) (int, bool) {
	value, _ := p.find(names)
	n, err := strconv.Atoi(value.Text())
	return n, err == nil && n >= 0
}

// hasMore reads a flag that says whether there are further pages.
func (p *page) hasMore() (more, known bool) {
	for _, f := range p.facts {
		if text := f.value.Text(); text != "true" && text != "false" {
			continue
		}
		if among(f.name, "hasmore hasnext hasnextpage more moreresults hasmoreitems hasmoreresults moreitemsincollection istruncated") {
			return f.value.Flag(), true
		}
		if among(f.name, "islast islastpage last lastpage endofstream") {
			return !f.value.Flag(), true
		}
	}
	return false, false
}

func (p *page) total() (int, bool) {
	return p.number("totalcount totalitems totalresults totalelements totalentries totalrecords totalsize odatacount total")
}

// nextLink reads the Link header. paged says that it is about pages at all.
func (p *page) nextLink() (next string, paged bool) {
	rest := strings.Join(p.header.Values("Link"), ",")
	for {
		_, link, opened := strings.Cut(rest, "<")
		target, after, closed := strings.Cut(link, ">")
		if !opened || !closed {
			return "", paged
		}
		rest = after
		params, _, _ := strings.Cut(strings.ToLower(after), "<")
		for param := range strings.SplitSeq(params, ";") {
			name, value, _ := strings.Cut(param, "=")
			if value = strings.Trim(value, `"', `); strings.TrimSpace(name) != "rel" {
				continue
			}
			if among("next", value) && !strings.Contains(params, `results="false"`) {
				return strings.TrimSpace(target), true
			}
			paged = paged || among(value, "next prev previous first last")
		}
	}
}
