package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// An eventStream is a stream of server-sent events whose messages pass the tap.
// It drops data that isn't a message, over which the SDK would end the session.
type eventStream struct {
	io.Closer
	in    *bufio.Reader
	token string
	// onEndpoint is called for the event with which the older transport begins.
	onEndpoint func()
	onError    func(error)

	out    bytes.Buffer
	err    error
	lastID string
}

func newEventStream(body io.ReadCloser) *eventStream {
	return &eventStream{Closer: body, in: bufio.NewReader(body), onEndpoint: func() {}, onError: func(error) {}}
}

// Read gives whole events only, so a stream that breaks off leaves no half behind.
func (s *eventStream) Read(p []byte) (int, error) {
	for s.out.Len() == 0 && s.err == nil {
		if s.err = s.next(); s.err != nil && !errors.Is(s.err, io.EOF) {
			s.onError(s.err)
		}
	}
	if s.out.Len() == 0 {
		return 0, s.err
	}
	return s.out.Read(p)
}

type event struct {
	name, id, retry string
	data            []byte
}

func (s *eventStream) next() error {
	var e event
	for {
		line, err := s.in.ReadBytes('\n')
		line = bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\uFEFF"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "event":
			e.name = strings.TrimSpace(string(value))
		case "id":
			e.id = strings.TrimSpace(string(value))
		case "retry":
			e.retry = strings.TrimSpace(string(value))
		case "data":
			e.data = append(append(e.data, value...), '\n')
		}
		if err != nil || len(line) == 0 {
			s.emit(e, err == nil)
			return err
		}
	}
}

func (s *eventStream) emit(e event, ended bool) {
	var data []byte
	switch e.name {
	case "endpoint":
		s.onEndpoint()
		data, _, _ = bytes.Cut(bytes.TrimSpace(e.data), []byte("\n"))
	case "", "message":
		if m, ok := parseMessage(e.data); ok {
			data, _ = m.tap(s.token) // a message that can't be used is dropped like other noise
		}
	}
	if data == nil && (!ended || e.id == "" && e.retry == "") {
		return
	}
	if e.id != "" {
		s.lastID = e.id
	}
	s.writeField("event", []byte(e.name))
	s.writeField("id", []byte(e.id))
	s.writeField("retry", []byte(e.retry))
	s.writeField("data", data)
	s.out.WriteByte('\n')
}

func (s *eventStream) writeField(name string, value []byte) {
	if len(value) > 0 {
		s.out.WriteString(name + ": ")
		s.out.Write(value)
		s.out.WriteByte('\n')
	}
}
