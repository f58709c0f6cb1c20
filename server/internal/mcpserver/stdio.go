package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStdio serves one client until its input ends and every request is
// answered. It then calls drain, as it does when ctx ends, after which it gives the last replies a moment to leave.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, maxLine int, drain func()) error {
	conn := &lineConn{in: bufio.NewReaderSize(in, 64<<10), out: out, maxLine: maxLine, unanswered: map[jsonrpc.ID]bool{}, asked: map[jsonrpc.ID]bool{}}
	conn.changed = sync.NewCond(&conn.mu)
	session, err := s.Connect(context.WithoutCancel(ctx), conn, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err := <-ended:
		drain()
		return err
	case <-ctx.Done():
	}
	drain()
	timer := time.AfterFunc(time.Second, func() { conn.Close() })
	defer timer.Stop()
	conn.awaitReplies()
	return conn.Close()
}

// A lineConn is the SDK's stdio transport with four differences: it holds back
// EOF until every request has its reply, it answers a bad line and reads on, it
// sends no reply to a cancelled request, and it fails our own questions once no answer can come.
type lineConn struct {
	in      *bufio.Reader
	maxLine int
	readErr error

	writeMu sync.Mutex // guards out; never held together with mu
	out     io.Writer

	mu         sync.Mutex // guards the fields below
	changed    *sync.Cond
	unanswered map[jsonrpc.ID]bool // the client's requests; false once it has cancelled one
	asked      map[jsonrpc.ID]bool // ours
	closed     bool
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.track(func() { c.closed = true })
	return nil
}

func (c *lineConn) track(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Broadcast()
}

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	for c.readErr == nil {
		line, tail := c.readLine()
		if len(line) == 0 && tail == nil {
			continue
		}
		msg, refusal := c.decode(line, tail)
		if refusal != nil {
			if err := c.writeLine(refusal); err != nil {
				return nil, err
			}
			continue
		}
		c.track(func() { c.received(msg) })
		return msg, nil
	}
	return c.afterEOF()
}

// received notes which replies msg asks for, gives or cancels. The caller holds c.mu.
func (c *lineConn) received(msg jsonrpc.Message) {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		delete(c.asked, msg.ID)
	case *jsonrpc.Request:
		switch {
		case msg.Method == "notifications/cancelled":
			if id := cancelledID(msg); c.unanswered[id] {
				c.unanswered[id] = false
			}
		case msg.IsCall() && msg.Method != "subscriptions/listen": // that one ends only with the session
			c.unanswered[msg.ID] = true
		}
	}
}

func cancelledID(notification *jsonrpc.Request) jsonrpc.ID {
	var params mcp.CancelledParams
	_ = json.Unmarshal(notification.Params, &params) // a bad one cancels nothing
	id, _ := jsonrpc.MakeID(params.RequestID)
	return id
}

// readLine returns the start and the tail of a line that is too long, since its id may stand in either.
func (c *lineConn) readLine() (line, tail []byte) {
	const tailKept = 1 << 10
	for {
		piece, err := c.in.ReadSlice('\n')
		if tail == nil && len(line)+len(piece) <= c.maxLine {
			line = append(line, piece...)
		} else {
			if tail == nil {
				tail = line
			}
			tail = slices.Concat(tail[max(0, len(tail)-tailKept):], piece)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			c.readErr = err
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), tail
		}
	}
}

// decode returns a message, or the error response that the line gets.
func (c *lineConn) decode(line, tail []byte) (jsonrpc.Message, []byte) {
	if tail != nil {
		id := idOf(line)
		if id == nil {
			id = idAtEnd(tail)
		}
		return nil, errorLine(id, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is longer than %d bytes (--limit-code sets this). Send less, or pass a document by URL", c.maxLine))
	}
	msg, err := jsonrpc.DecodeMessage(line)
	switch {
	case !jsontext.Value(line).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)):
		return nil, errorLine(nil, jsonrpc.CodeParseError, "parse error: each line must be one JSON-RPC message")
	case err != nil:
		return nil, errorLine(idOf(line), jsonrpc.CodeInvalidRequest, "invalid request: each line must be one JSON-RPC 2.0 message, and not a batch")
	}
	return msg, nil
}

// idOf finds the id in a message that may be cut short or otherwise wrong.
func idOf(line []byte) []byte {
	dec := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true))
	if start, err := dec.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	for {
		name, err := dec.ReadToken()
		if err != nil {
			return nil
		}
		isID := name.String() == "id"
		value, err := dec.ReadValue()
		if err != nil {
			return nil
		}
		if isID && (value.Kind() == '"' || value.Kind() == '0') {
			return value
		}
	}
}

// idAtEnd finds an id that only plain members follow, which is where the TypeScript SDK puts it.
func idAtEnd(tail []byte) []byte {
	const text = `"(?:[^"\\]|\\.)*"`
	last := regexp.MustCompile(`,\s*"id"\s*:\s*(` + text + `|-?\d+)(?:\s*,\s*` + text + `\s*:\s*` + text + `)*\s*}\s*$`)
	if match := last.FindSubmatch(tail); match != nil && jsontext.Value(match[1]).IsValid() {
		return match[1]
	}
	return nil
}

func errorLine(id []byte, code int64, message string) []byte {
	if id == nil {
		id = []byte("null")
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, code, message)
}

func (c *lineConn) afterEOF() (jsonrpc.Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.unanswered) > 0 && !c.closed {
		for id := range c.asked {
			delete(c.asked, id)
			return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the client closed its input"}}, nil
		}
		c.changed.Wait()
	}
	return nil, c.readErr
}

func (c *lineConn) awaitReplies() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.unanswered) > 0 && !c.closed {
		c.changed.Wait()
	}
}

func (c *lineConn) Write(_ context.Context, msg jsonrpc.Message) error {
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		c.track(func() { c.asked[req.ID] = true })
	} else if resp, ok := msg.(*jsonrpc.Response); ok {
		defer c.track(func() { delete(c.unanswered, resp.ID) })
		c.mu.Lock()
		wanted, known := c.unanswered[resp.ID]
		c.mu.Unlock()
		if known && !wanted {
			return nil
		}
	}
	line, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	return c.writeLine(line)
}

func (c *lineConn) writeLine(line []byte) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}
