package document

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/internal/textfile"
)

// Loaded is a document with the files that it refers to copied in.
type Loaded struct {
	Text rawjson.Value
	// URL is where it came from after redirects, without a query. It is "" for a file or for text.
	URL      string
	Warnings []string
}

// A file is the main document or one that a $ref names.
type file struct {
	location   string   // as it was asked for
	url        *url.URL // after redirects; nil for a local file and for inline text
	local      bool
	publicOnly bool // its fetch may not reach a private address
	public     bool // it came from a public address

	status      int    // of a response that didn't hold it
	contentType string // of the response that held it
	warning     string // about bytes that aren't text

	name  string // its key under filesKey; "" for the main document
	text  rawjson.Value
	links []link
	err   error
}

type loader struct {
	in    sources.LoadInput
	limit int64
	used  atomic.Int64
}

// Load reads a document. convert checks the main file, and may replace it, before any other is fetched.
func Load(ctx context.Context, in sources.LoadInput, convert func(root rawjson.Value, limit int64) (rawjson.Value, error)) (*Loaded, error) {
	l := &loader{in: in, limit: min(in.Client.Limits.OrDefault().Document, math.MaxInt32)}
	root := &file{location: in.Config.Location, local: in.ReadFile != nil}
	data := in.Document
	var err error
	if data == nil {
		if data, err = l.fetch(ctx, root); err != nil {
			return nil, err
		}
	}
	if err = l.parse(root, data); err == nil {
		root.text, err = convert(root.text, l.limit)
	}
	if _, named := errors.AsType[*sources.Error](err); named {
		return nil, err
	} else if err != nil {
		return nil, sources.Errorf(sources.SourceError, "%s can't be used: %v", root.title(), err)
	}
	loaded, err := l.bundle(ctx, root)
	if err == nil && root.url != nil {
		loaded.URL = withoutQuery(root.url)
	}
	return loaded, err
}

// title names a file in a message, without the query, which may hold a token.
func (f *file) title() string {
	if f.location == "" {
		return "the document"
	}
	if u, err := url.Parse(f.location); err == nil && !f.local {
		return "the document at " + withoutQuery(u)
	}
	return "the document " + f.location
}

func withoutQuery(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

func (l *loader) parse(f *file, data []byte) (err error) {
	if err := l.count(len(data)); err != nil {
		return err
	}
	f.text, f.warning, err = textfile.ReadDocument(data, f.contentType, func(text []byte) (rawjson.Value, error) { return parseText(text, l.limit) })
	if err != nil {
		return err
	}
	if f.warning != "" {
		f.warning = "in " + f.title() + ", " + f.warning
	}
	return l.count(max(0, len(f.text)-len(data)))
}

func (l *loader) count(size int) error {
	if l.used.Add(int64(size)) <= l.limit {
		return nil
	}
	return &sources.Error{Name: sources.LimitError, Limit: "document", Message: fmt.Sprintf(
		"the document, with the files that it refers to, is larger than the limit of %d bytes. Use a smaller one", l.limit)}
}

func (l *loader) fetch(ctx context.Context, f *file) ([]byte, error) {
	if _, err := outbound.ParseOrigin(f.location); err != nil {
		return nil, sources.Errorf(sources.SourceError, "there is no document to read: %v", err)
	}
	target, err := url.Parse(f.location)
	if err != nil {
		return nil, sources.Errorf(sources.SourceError, "the document's URL is not valid: remove the space around it")
	}
	resp, err := l.in.Client.Do(ctx, outbound.Request{
		Method: http.MethodGet, URL: target, Safe: true, Document: true, PublicOnly: f.publicOnly,
		Header: http.Header{"Accept": {"application/json, application/yaml;q=0.9, */*;q=0.8"}},
	})
	if err != nil {
		return nil, err
	}
	if resp.Status/100 != 2 {
		advice := "Check the URL"
		if resp.Status == http.StatusUnauthorized || resp.Status == http.StatusForbidden {
			advice = "It needs credentials: give the source one that this origin accepts"
		}
		f.status = resp.Status
		return nil, sources.Errorf(sources.SourceError, "%s can't be fetched: the server answered %d %s. %s",
			f.title(), resp.Status, http.StatusText(resp.Status), advice)
	}
	f.url, f.public, f.contentType = resp.URL, !resp.Private, resp.Header.Get("Content-Type")
	return resp.Body, nil
}

// read fetches and parses a file that a $ref names.
func (l *loader) read(ctx context.Context, f *file) (err error) {
	var data []byte
	if f.local {
		data, err = l.in.ReadFile(f.location)
	} else {
		data, err = l.fetch(ctx, f)
	}
	if err != nil {
		return err
	}
	return l.parse(f, data)
}

// isFatal reports whether a file's failure ends the load. Others only lose the operations
// that need the file. An outage ends a refresh, which would otherwise remove working tools.
func (l *loader) isFatal(f *file) bool {
	if failure, ok := errors.AsType[*sources.Error](f.err); ok && failure.Name == sources.LimitError {
		return true
	}
	limit, limited := errors.AsType[*outbound.LimitError](f.err)
	_, unreachable := errors.AsType[*outbound.NetworkError](f.err)
	outage := limited || unreachable || f.status >= http.StatusInternalServerError || f.status == http.StatusTooManyRequests
	return limited && limit.Limit == "document" || outage && len(l.in.Previous) > 0
}
