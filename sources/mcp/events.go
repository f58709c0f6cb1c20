package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dotcall/dotcall/sources/internal/exchange"
)

// An eventStream is a stream of server-sent events whose messages are rewritten by [filterMessage].
// It drops data that isn't a message, over which the SDK would end the session.
type eventStream struct {
	io.Closer
	in      *bufio.Reader
	token   string
	backlog *backlog // may be nil
	// onEndpoint is called for the event with which the older transport begins.
	onEndpoint func()
	onError    func(error)

	out    bytes.Buffer
	err    error
	lastID string
	retry  time.Duration // the pause before reconnecting that the server last asked for
}

func newEventStream(body io.ReadCloser) *eventStream {
	return &eventStream{Closer: body, in: bufio.NewReader(body), onEndpoint: func() {}, onError: func(error) {}}
}

// Read gives whole events only, so a stream that breaks off leaves no half behind.
func (s *eventStream) Read(p []byte) (int, error) {
	for s.out.Len() == 0 && s.err == nil {
		if s.backlog != nil {
			s.backlog.await()
		}
		var event map[string][]byte
		event, s.err = exchange.ReadEvent(s.in)
		s.emit(event)
		if s.err != nil && !errors.Is(s.err, io.EOF) {
			s.onError(s.err)
		}
	}
	if s.out.Len() == 0 {
		return 0, s.err
	}
	return s.out.Read(p)
}

// emit writes an event to s.out as the SDK should see it.
func (s *eventStream) emit(event map[string][]byte) {
	field := func(name string) string { return string(bytes.TrimSpace(event[name])) }
	var data []byte
	switch field("event") {
	case "endpoint":
		s.onEndpoint()
		data, _, _ = bytes.Cut(bytes.TrimSpace(event["data"]), []byte("\n"))
	case "", "message":
		data = filterMessage(event["data"], s.token)
	}
	if data == nil && (s.err != nil || field("id") == "" && field("retry") == "") {
		return
	}
	if ms, err := strconv.ParseUint(field("retry"), 10, 32); err == nil {
		s.retry = time.Duration(ms) * time.Millisecond
	}
	s.lastID, event["data"] = cmp.Or(field("id"), s.lastID), data
	for _, name := range []string{"event", "id", "retry", "data"} {
		if value := field(name); value != "" {
			fmt.Fprintf(&s.out, "%s: %s\n", name, value)
		}
	}
	s.out.WriteByte('\n')
}
