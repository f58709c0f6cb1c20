package mcp

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// A remote is the http.RoundTripper of one session. It records each request's
// outcome in its requestTrace. It also turns a bad answer into a transport
// error, so that one call fails and the session goes on.
type remote struct {
	server *upstream
	origin string
	// legacy is set for the older transport, where all answers come on one stream.
	legacy  bool
	backlog *backlog // set with legacy
	// onReconnect is called when notifications may have been lost.
	onReconnect func()
}

func (r *remote) send(req *http.Request) (*http.Response, error) {
	req = req.Clone(outbound.WithCookies(req.Context(), r.server.cookies))
	for name, values := range r.server.header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	return r.server.link().Client.RoundTrip(req)
}

func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	sent := peekRequest(req)
	switch {
	case req.Method == http.MethodDelete:
		return r.send(req)
	case sent.Method == "subscriptions/listen",
		req.Method == http.MethodGet && !r.legacy && req.Header.Get("Last-Event-ID") == "":
		return r.listen(req), nil
	}
	t := traceFrom(req.Context())
	resp, fail := r.roundTrip(req, sent, t)
	if isCall(sent.Method) && (fail == nil || fail.arrived) {
		t.arrived.Store(true)
	}
	t.failure.Store(fail)
	if fail != nil && r.legacy && sent.Method == "tools/list" {
		t.cancel(fail) // a call may follow, and the SDK keeps this transport's session only if the context has ended
	}
	if fail != nil {
		return nil, fail.err
	}
	return resp, nil
}

// peekRequest decodes the message in a request, if it has one.
func peekRequest(req *http.Request) (sent message) {
	if req.GetBody != nil { // the SDK encoded it, and holds it in memory, so nothing here can fail
		body, _ := req.GetBody()
		data, _ := io.ReadAll(body)
		_ = rawjson.Unmarshal(data, &sent)
	}
	return sent
}

func (r *remote) roundTrip(req *http.Request, sent message, t *requestTrace) (*http.Response, *failure) {
	if origin := outbound.Origin(req.URL); origin != r.origin {
		return nil, &failure{err: &outbound.BlockedError{Origin: origin, Reason: "the MCP server at " + r.origin + " asked for its messages to go to another origin"}}
	}
	resp, err := r.send(req)
	if err != nil {
		return nil, transportFailure(err)
	}
	succeeded := resp.StatusCode/100 == 2
	if succeeded && isEventStream(resp) {
		resp.Body = r.events(resp.Body, t)
		return resp, nil
	}
	body, err := io.ReadAll(resp.Body)
	resp.Body.Close()
	expectsAnswer := req.Method == http.MethodGet || !r.legacy && sent.Method != "" && sent.hasID()
	switch {
	case !succeeded:
		return nil, r.statusFailure(req, resp, body)
	case !expectsAnswer:
		resp.Body = http.NoBody
		return resp, nil
	case err != nil:
		return nil, r.bodyFailure(err)
	}
	answer, ok := parseMessage(body)
	if ok && answer.Error != nil {
		return nil, rpcFailure(answer.Error)
	}
	if !ok || answer.Method != "" || req.Method != http.MethodPost {
		return nil, r.notMCPFailure(resp, body)
	}
	answer.ID = sent.ID // it can't be the answer to any other request
	body = answer.forSDK("")
	resp.Header.Set("Content-Type", "application/json")
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return resp, nil
}

func isEventStream(resp *http.Response) bool {
	return exchange.MediaType(resp.Header.Get("Content-Type")) == exchange.EventStream
}

func (r *remote) events(body io.ReadCloser, t *requestTrace) *eventStream {
	stream := newEventStream(body)
	stream.token, stream.backlog = t.token, r.backlog
	stream.onError = func(err error) {
		if _, tooLarge := errors.AsType[*outbound.LimitError](err); tooLarge {
			t.cancel(r.bodyFailure(err)) // resuming would only bring the same event again
		}
	}
	if !r.legacy {
		stream.onEndpoint = func() {
			t.cancel(&failure{err: errors.New("it answered in the older SSE transport"), tryOlder: true})
		}
	}
	return stream
}

// listenWait is how long a new session waits for its stream of notifications to open.
const listenWait = 500 * time.Millisecond

// listen answers the request for the server's own stream with one that lasts
// as long as the session. Behind it the real one is opened again whenever it
// drops. Left to itself, the SDK waits for ever on a server that holds back its
// headers, and ends the session once a proxy has cut the stream a few times.
func (r *remote) listen(req *http.Request) *http.Response {
	events, sink := io.Pipe()
	opened := make(chan struct{})
	go func() {
		r.relay(req.Clone(req.Context()), sink, sync.OnceFunc(func() { close(opened) }))
		<-req.Context().Done()
		sink.Close()
	}()
	select {
	case <-opened:
	case <-time.After(listenWait):
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: events, Request: req}
}

// relay copies the server's events to sink, and reconnects with a growing pause.
func (r *remote) relay(req *http.Request, sink io.Writer, opened func()) {
	var asked time.Duration // the pause that the server asked for
	for pause := firstPause; ; pause = min(2*pause, time.Minute) {
		began := time.Now()
		if !r.relayOnce(req, sink, opened, &asked) {
			return
		}
		if time.Since(began) > pause {
			pause = firstPause
		}
		if !exchange.Sleep(req.Context(), max(pause, asked)) {
			return
		}
		r.onReconnect()
	}
}

// relayOnce reports whether the stream is worth opening again.
func (r *remote) relayOnce(req *http.Request, sink io.Writer, opened func(), asked *time.Duration) bool {
	if req.GetBody != nil {
		req.Body, _ = req.GetBody() // it is in memory
	}
	resp, err := r.send(req)
	opened()
	if err != nil {
		return transportFailure(err).transient
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || !isEventStream(resp) {
		return isTransient(resp.StatusCode) || resp.StatusCode == http.StatusConflict // it hasn't seen the last stream end yet
	}
	stream := newEventStream(resp.Body)
	_, err = io.Copy(sink, stream)
	*asked = cmp.Or(stream.retry, *asked)
	if req.Method == http.MethodGet && stream.lastID != "" {
		req.Header.Set("Last-Event-ID", stream.lastID)
	}
	return !errors.Is(err, io.ErrClosedPipe)
}
