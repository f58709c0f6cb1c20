package outbound

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/dotcall/dotcall/outbound/flow"
)

type sizeLimit struct {
	name  string
	bytes int64
}

func (c *Client) sizeLimit(document bool) sizeLimit {
	if document {
		return sizeLimit{"document", c.Limits.OrDefault().Document}
	}
	return sizeLimit{"response", c.Limits.OrDefault().Response}
}

func (l sizeLimit) exceeded() error {
	return &LimitError{Limit: l.name, MayHaveArrived: true, Message: fmt.Sprintf(
		"the %s is larger than the limit of %d bytes. Ask for less", l.name, l.bytes)}
}

// readBody returns what it read even when it fails.
func readBody(ctx context.Context, resp *http.Response, limit sizeLimit) ([]byte, error) {
	body, err := openBody(ctx, resp, limit)
	if err != nil {
		return nil, err
	}
	body.perEvent = false
	if resp.ContentLength <= 0 || isHead(resp) {
		return io.ReadAll(body)
	}
	// A length is believed only once the body is under way, so that one which stalls at its start holds no room.
	var buf bytes.Buffer
	buf.Grow(int(min(resp.ContentLength, flow.FreeBytes)) + bytes.MinRead)
	if n, err := buf.ReadFrom(io.LimitReader(body, flow.FreeBytes)); err != nil || n < flow.FreeBytes {
		return buf.Bytes(), err
	}
	if err := body.makeRoom(resp.ContentLength); err != nil {
		return buf.Bytes(), err
	}
	buf.Grow(max(0, int(resp.ContentLength)-buf.Len()) + bytes.MinRead)
	_, err = buf.ReadFrom(body)
	return buf.Bytes(), err
}

func isHead(resp *http.Response) bool {
	return resp.Request != nil && resp.Request.Method == http.MethodHead
}

// openBody inflates and bounds a response's body.
func openBody(ctx context.Context, resp *http.Response, limit sizeLimit) (*boundedBody, error) {
	if resp.ContentLength > limit.bytes && !isHead(resp) {
		return nil, limit.exceeded()
	}
	body := &boundedBody{ctx: ctx, call: flow.From(ctx), Closer: resp.Body, r: resp.Body, limit: limit, perEvent: mediaType(resp.Header) == "text/event-stream"}
	const maxCodings = 5
	codings := strings.SplitN(strings.ToLower(strings.Join(resp.Header.Values("Content-Encoding"), ",")), ",", maxCodings)
	for _, coding := range slices.Backward(codings) {
		if coding = strings.TrimSpace(coding); !noCoding.MatchString(coding) {
			body.r = &inflater{compressed: body.r, coding: coding, status: resp.StatusCode}
			resp.Header.Del("Content-Encoding")
			resp.Header.Del("Content-Length")
			resp.ContentLength = -1
		}
	}
	return body, nil
}

// noCoding matches what servers put in Content-Encoding for a body that they didn't encode.
var noCoding = regexp.MustCompile(`^(|identity|none|binary|[78]bit|(aws-)?chunked|utf-?8|(us-)?ascii|iso-8859-\d+)$`)

var errEncoding = errors.New("it was not asked for and can't be decoded. Have the server or its proxy send gzip, or no encoding")

// An inflater undoes one content coding. It starts on its first read, since a stream may be silent for long.
type inflater struct {
	compressed io.Reader
	coding     string
	status     int // for the error
	plain      io.Reader
}

func (f *inflater) Read(p []byte) (int, error) {
	if f.plain == nil {
		plain, err := f.open(bufio.NewReader(f.compressed))
		if err != nil {
			return 0, err
		}
		f.plain = plain
	}
	n, err := f.plain.Read(p)
	if errors.Is(err, gzip.ErrHeader) {
		err = io.EOF // padding after a whole stream, which browsers ignore
	}
	return n, err
}

// open goes by the first bytes, since servers mislabel plain and empty bodies, and send deflate in two forms.
func (f *inflater) open(r *bufio.Reader) (io.Reader, error) {
	const maxWindow = 8 << 20 // the most that zstd may use in HTTP
	head, err := r.Peek(2)
	switch {
	case errors.Is(err, io.EOF):
		return r, nil
	case err != nil:
		return nil, err
	case head[0] == 0x1f && head[1] == 0x8b:
		return gzip.NewReader(r)
	case f.coding == "gzip", f.coding == "x-gzip":
		return r, nil
	case f.coding == "zstd" && head[0] == 0x28:
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // no goroutine, so no Close
	case f.coding != "deflate":
		return nil, fmt.Errorf("the answer, with status %d, has the content encoding %q: %w", f.status, f.coding, errEncoding)
	case head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0:
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

// A boundedBody fails once it has given more than its limit, and waits while its call has no room for more.
type boundedBody struct {
	io.Closer
	ctx      context.Context
	call     *flow.Call
	room     int64 // what the call has taken for it
	r        io.Reader
	limit    sizeLimit
	read     int64
	perEvent bool // a blank line starts the count again
	newline  bool
}

func (b *boundedBody) Read(p []byte) (int, error) {
	if b.read > b.limit.bytes {
		return 0, b.limit.exceeded()
	}
	n, err := b.r.Read(p)
	b.count(p[:n])
	if b.read > b.limit.bytes {
		return 0, b.limit.exceeded()
	}
	if err := b.makeRoom(b.read); err != nil {
		return n, err
	}
	return n, err
}

func (b *boundedBody) makeRoom(size int64) error {
	if size <= b.room {
		return nil
	}
	more := size - b.room
	b.room = size
	return b.call.Grow(b.ctx, more)
}

func (b *boundedBody) count(data []byte) {
	if !b.perEvent {
		b.read += int64(len(data))
		return
	}
	for _, c := range data {
		b.read++
		if c == '\n' && b.newline && b.read <= b.limit.bytes {
			b.read = 0
		}
		b.newline = c == '\n' || c == '\r' && b.newline
	}
}

func mediaType(header http.Header) string {
	name, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// isStream reports whether a body is a series of records, which may never end.
func isStream(header http.Header) bool {
	return slices.Contains([]string{
		"text/event-stream", "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonl",
		"application/jsonlines", "application/x-jsonlines", "application/json-seq", "application/stream+json",
	}, mediaType(header))
}
