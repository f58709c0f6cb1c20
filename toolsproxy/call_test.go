package toolsproxy_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/proxytest"
)

// A world is all that stands around a session: one source with the write shop.pay,
// a person and a journal. Each step of a call takes the time that it is given.
type world struct {
	sources.Source
	store proxytest.Store
	takes map[string]time.Duration

	mu     sync.Mutex
	steps  []string
	closed bool
}

func (w *world) step(ctx context.Context, name string) error {
	select {
	case <-time.After(w.takes[name]):
	case <-ctx.Done():
		return ctx.Err()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = append(w.steps, name)
	return nil
}

func (w *world) Name() string                                                      { return "fake" }
func (w *world) Load(context.Context, sources.LoadInput) (*sources.Content, error) { return nil, nil }
func (w *world) Open(sources.OpenInput) (sources.Source, error)                    { return w, nil }

func (w *world) Describe(sources.Tool) (*sources.Description, error) {
	return &sources.Description{Input: &sources.Schema{}}, nil
}

func (w *world) Prepare(sources.Tool, sources.Value, sources.Options) (*sources.Call, error) {
	return &sources.Call{Invoke: func(ctx context.Context, _ sources.Observer) (*sources.Result, error) {
		if err := outbound.CheckGate(ctx, "the shop"); err != nil {
			return nil, err
		}
		return &sources.Result{JSON: []byte("1")}, w.step(ctx, "send")
	}}, nil
}

func (w *world) Ask(ctx context.Context, _ toolsproxy.Question, _ func() func()) (toolsproxy.Answer, error) {
	return toolsproxy.Answer{}, w.step(ctx, "ask")
}

func (w *world) Intend(ctx context.Context, _ toolsproxy.CallRecord) error {
	return w.step(ctx, "journal")
}
func (w *world) Record(call toolsproxy.CallRecord) {
	_ = w.step(context.Background(), string(call.Outcome))
}
func (w *world) Progress(string) {}

func (w *world) session(t *testing.T, cancelled <-chan struct{}) *toolsproxy.Session {
	catalog := sources.NewCatalog(sources.CatalogOptions{
		Store: &w.store, Kinds: []sources.Kind{w}, Link: func(sources.Record) sources.Link { return sources.Link{} }, Changed: func() {},
	})
	vault, err := credentials.NewVault(credentials.Options{})
	record := sources.Record{Config: sources.Config{Namespace: "shop", Kind: "fake"}}
	if err := errors.Join(err, catalog.Put(t.Context(), record, &sources.Content{Document: []byte("{}"), Tools: []sources.Tool{{Name: "pay"}}})); err != nil {
		t.Fatal(err)
	}
	session, err := toolsproxy.New(toolsproxy.Options{Catalog: catalog, Rules: &w.store, Vault: vault, Requests: 10, AtOnce: 1}).NewSession(t.Context(), toolsproxy.SessionOptions{
		Approver: w, Journal: w, Cancelled: cancelled, StillOpen: func(context.Context) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.closed {
				return errors.New("the run was closed")
			}
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// Each case makes something happen one second into a write.
func TestWhatHappensWhileAWriteIsOnItsWay(t *testing.T) {
	type run struct {
		*world
		fail, cancel func()
	}
	const long = time.Minute
	for name, test := range map[string]struct {
		slow      string
		takes     time.Duration
		meanwhile func(run)
		want      string
	}{
		"nothing": {"journal", long, func(run) {}, "ask journal send done <nil>"},
		"a deny is set": {"ask", long, func(r run) {
			_ = r.store.PutRule(context.Background(), toolsproxy.Rule{Pattern: "shop", Action: toolsproxy.Deny})
		}, "ask skipped DeniedError"},
		"the source goes":                         {"ask", long, func(r run) { _ = r.store.DeleteSource(context.Background(), "shop") }, "ask skipped DeniedError"},
		"the run is closed":                       {"journal", long, func(r run) { r.mu.Lock(); r.closed = true; r.mu.Unlock() }, "ask journal failed DeniedError"},
		"the script fails just before the answer": {"send", 1500 * time.Millisecond, func(r run) { r.fail() }, "ask journal send done <nil>"},
		"the script fails long before it":         {"send", long, func(r run) { r.fail() }, "ask journal send done <nil>"},
		"the run is cancelled":                    {"send", 1500 * time.Millisecond, func(r run) { r.cancel() }, "ask journal unknown InterruptedError"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &world{takes: map[string]time.Duration{test.slow: test.takes}}
			runCtx, cancel := context.WithCancel(t.Context())
			callCtx, fail := context.WithCancel(runCtx)
			defer cancel()
			defer fail()
			time.AfterFunc(time.Second, func() { test.meanwhile(run{w, fail, cancel}) })
			_, err := w.session(t, runCtx.Done()).Call(callCtx, &sandbox.Call{ID: "shop.pay"})
			if got := fmt.Sprint(strings.Join(w.steps, " "), " ", err); !strings.HasPrefix(got, test.want) {
				t.Errorf("%s: got %q, want %q", name, got, test.want)
			}
		})
	}
}
