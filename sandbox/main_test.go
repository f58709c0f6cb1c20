package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dotcall/dotcall/sandbox"
)

// shared serves the tests that need no options of their own.
var shared *sandbox.Pool

func TestMain(m *testing.M) {
	sandbox.RunWorker()
	var err error
	if shared, err = sandbox.NewPool(sandbox.Options{}); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = shared.Close()
	os.Exit(code)
}

func newPool(t testing.TB, options sandbox.Options) *sandbox.Pool {
	t.Helper()
	pool, err := sandbox.NewPool(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

// A host records what a script does. Unless call is set, it has these tools:
// echo gives its arguments back, raw gives the JSON in its string argument, slow
// is echo after 20 ms, hang waits for the run's end, and any other id fails.
type host struct {
	call   func(context.Context, *sandbox.Call) (sandbox.Value, error)
	parked func()

	mu    sync.Mutex
	calls []*sandbox.Call
	logs  []string
}

func (h *host) Call(ctx context.Context, call *sandbox.Call) (sandbox.Value, error) {
	h.mu.Lock()
	h.calls = append(h.calls, call)
	h.mu.Unlock()
	if h.call != nil {
		return h.call(ctx, call)
	}
	switch call.ID {
	case "slow":
		time.Sleep(20 * time.Millisecond)
		return call.Args, nil
	case "echo", "shop.orders.list":
		return call.Args, nil
	case "raw":
		var text string
		err := json.Unmarshal(call.Args.JSON, &text)
		return sandbox.Value{JSON: []byte(text)}, err
	case "hang":
		<-ctx.Done()
		return sandbox.Value{}, ctx.Err()
	}
	return sandbox.Value{}, &sandbox.Error{Name: "HttpError", Message: call.ID + " answered 404", Fields: []byte(`{"status":404,"body":{"id":9007199254740993}}`)}
}

func (h *host) Keys(_ context.Context, prefix string) []string {
	return map[string][]string{"": {"shop"}, "shop": {"orders"}, "shop.orders": {"list", "name", "length"}}[prefix]
}

func (h *host) Log(line string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logs = append(h.logs, line)
}

func (h *host) Parked() {
	if h.parked != nil {
		h.parked()
	}
}

// A returns case is a script and the JSON of its result.
type returns struct{ code, want string }

func checkResults(t *testing.T, cases []returns) {
	t.Helper()
	for _, c := range cases {
		got, err := shared.Run(t.Context(), sandbox.Script{Code: c.code}, &host{})
		if err != nil || string(got.JSON) != c.want {
			t.Errorf("%s\n got %s, %v\nwant %s", c.code, got.JSON, err, c.want)
		}
	}
}

// A fails case is a script, and the name, part of the message and line of its error.
type fails struct {
	code, name, mentions string
	line                 int
}

func checkFailures(t *testing.T, cases []fails) {
	t.Helper()
	for _, c := range cases {
		got, err := shared.Run(t.Context(), sandbox.Script{Code: c.code}, &host{})
		e, ok := errors.AsType[*sandbox.Error](err)
		if !ok {
			t.Errorf("%s\n got %s, %v; want a %s", c.code, got.JSON, err, c.name)
		} else if e.Name != c.name || !strings.Contains(e.Message, c.mentions) || e.Line != c.line {
			t.Errorf("%s\n got %v on line %d\nwant %s with %q on line %d", c.code, e, e.Line, c.name, c.mentions, c.line)
		}
	}
}

// limitOf returns the limit that err names, or else its text.
func limitOf(err error) string {
	var fields struct{ Limit string }
	if e, ok := errors.AsType[*sandbox.Error](err); ok && e.Name == "LimitError" && json.Unmarshal(e.Fields, &fields) == nil {
		return fields.Limit
	}
	if err == nil {
		return "no error"
	}
	return err.Error()
}
