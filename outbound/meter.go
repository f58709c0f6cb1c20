package outbound

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Sent describes one request, which is one line in the API's own log. Each retry, page and redirect is another.
type Sent struct {
	// After is when it left, from the start of its call.
	After time.Duration `json:"afterNs"`
	// Took lasts to the end of its answer, less any time in which the API waited for a person.
	Took time.Duration `json:"tookNs"`
	// Status is 0 if there was no HTTP answer.
	Status int  `json:"status,omitempty"`
	Failed bool `json:"failed,omitempty"`
}

// A Meter notes the requests of one call, but not those that fetch its credentials. It is safe for concurrent use.
//
// Deprecated: for use inside dotcall only.
type Meter struct {
	started time.Time

	mu   sync.Mutex // guards what follows
	sent []Sent
	// open has the clock's reading at the start of each request that hasn't ended, by its place in sent.
	open map[int]time.Duration
	// pauses counts those that have had no resume yet, since pausedAt. paused adds up the earlier ones.
	pauses   int
	pausedAt time.Time
	paused   time.Duration
	stopped  bool
}

type meterKey struct{}

// WithMeter returns a context whose requests a new Meter notes.
//
// Deprecated: for use inside dotcall only.
func WithMeter(ctx context.Context) (context.Context, *Meter) {
	m := &Meter{started: time.Now(), open: map[int]time.Duration{}}
	return context.WithValue(ctx, meterKey{}, m), m
}

// takeMeter returns the context's Meter, if any, and a context without it.
func takeMeter(ctx context.Context) (context.Context, *Meter) {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	if m == nil {
		return ctx, nil
	}
	return context.WithValue(ctx, meterKey{}, nil), m
}

// Pause stops the clock while a person is asked.
func (m *Meter) Pause() (resume func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pauses++
	if m.pauses == 1 {
		m.pausedAt = time.Now()
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.pauses--
		if m.pauses == 0 {
			m.paused += time.Since(m.pausedAt)
		}
	}
}

// Stop returns the requests, and how long the clock was paused. One whose answer is still open ends now.
func (m *Meter) Stop() (sent []Sent, paused time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, began := range m.open {
		m.sent[i].Took = m.clock() - began
	}
	m.stopped, m.open = true, nil
	if m.pauses > 0 {
		paused = time.Since(m.pausedAt)
	}
	return slices.Clone(m.sent), m.paused + paused
}

// clock needs m.mu held.
func (m *Meter) clock() time.Duration {
	if m.pauses > 0 {
		return m.pausedAt.Sub(m.started) - m.paused
	}
	return time.Since(m.started) - m.paused
}

// fetch sends a request and notes it. The Meter may be nil.
func (m *Meter) fetch(fetcher Fetcher, req *http.Request) (*http.Response, error) {
	if m == nil {
		return fetcher.Fetch(req)
	}
	after, i := time.Since(m.started), -1
	m.mu.Lock()
	if !m.stopped { // a source's session may keep the context after the call
		i = len(m.sent)
		m.sent, m.open[i] = append(m.sent, Sent{After: after, Failed: true}), m.clock()
	}
	m.mu.Unlock()
	resp, err := fetcher.Fetch(req)

	m.mu.Lock()
	defer m.mu.Unlock()
	if _, open := m.open[i]; !open {
		return resp, err
	}
	if _, blocked := errors.AsType[*BlockedError](err); blocked && i == len(m.sent)-1 { // it never left
		m.sent = m.sent[:i]
		delete(m.open, i)
	} else if err != nil {
		m.end(i, true)
	} else {
		m.sent[i].Status, m.sent[i].Failed = resp.StatusCode, resp.StatusCode >= http.StatusBadRequest
		resp.Body = &meteredBody{resp.Body, func(err error) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.end(i, !errors.Is(err, io.EOF) && req.Context().Err() == nil)
		}}
	}
	return resp, err
}

// end needs m.mu held. Only its first call for a request counts.
func (m *Meter) end(i int, broken bool) {
	if began, open := m.open[i]; open {
		m.sent[i].Took, m.sent[i].Failed = m.clock()-began, m.sent[i].Failed || broken
		delete(m.open, i)
	}
}

// A meteredBody reports how it ended. To be closed counts as io.EOF.
type meteredBody struct {
	io.ReadCloser
	ended func(error)
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.ended(err)
	}
	return n, err
}

func (b *meteredBody) Close() error {
	b.ended(io.EOF)
	return b.ReadCloser.Close()
}
