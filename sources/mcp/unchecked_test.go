package mcp_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources/internal/kindtest"
	"github.com/dotcall/dotcall/sources/mcp"
)

func TestACallOutlivesAFailingList(t *testing.T) {
	busy := status(503, "")
	always := func(r reply) []reply { return slices.Repeat([]reply{r}, 9) }
	for _, test := range []struct {
		name, tool    string
		lists, calls  []reply
		want, said    string
		sent, seconds int
	}{
		{"a write", "write", always(busy), nil, `"ok"`, "", 1, 0},
		{"a read says what was guessed", "read", always(busy), nil, `"ok"`, "(HTTP 503), so this ran as a read on the guess", 1, 0},
		{"an error", "read", always(rpcError(-32603, "oops")), nil, `"ok"`, "error -32603", 1, 0},
		{"a list that hangs", "read", always(hang), nil, `"ok"`, "took too long", 1, 15},
		{"an unchecked read is sent once", "read", always(busy), []reply{busy}, "HttpError", "may have taken effect", 1, 3},
		{"and so is an idempotent write", "put", always(busy), []reply{busy}, "HttpError", "may have taken effect", 1, 3},
		{"until the list is back", "read", []reply{busy, busy}, []reply{busy}, `"ok"`, "", 2, 3},
		{"with the same definition", "put", []reply{busy, result(`{"tools":[{"name":"put"}]}`)}, []reply{busy}, "HttpError", "may have taken effect", 1, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newScripted(readTool, writeTool, putTool)
				source, began := kindtest.Add(t, mcp.New(mcp.Options{}), server.input()), time.Now()
				server.first, server.replies = map[string][]reply{"tools/list": test.lists}, test.calls
				value, err := source.Call(t.Context(), kindtest.Call{Tool: test.tool})
				said := fmt.Sprint(err)
				if err == nil {
					said = strings.Join(value.Warnings, "")
				}
				got, seconds := kindtest.Outcome(value, err), int(time.Since(began).Seconds())
				if got != test.want || !strings.Contains(said, test.said) || (said == "") != (test.said == "") || len(server.calls) != test.sent || seconds != test.seconds {
					t.Errorf("got %s with %q after %d calls and %d s", got, said, len(server.calls), seconds)
				}
				began = time.Now()
				if expect(t, source, kindtest.Call{Tool: "write"}, `"ok"`); time.Since(began) > 0 {
					t.Errorf("the next call waited %v", time.Since(began))
				}
			})
		})
	}
}

func TestAFailingListDoesNotUndoAChangeThatWasSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newScripted(readTool)
		source := kindtest.Add(t, mcp.New(mcp.Options{}), server.input())
		server.first = map[string][]reply{"tools/list": {result(`{"tools":[{"name":"read"}]}`), status(503, "")}}
		expect(t, source, kindtest.Call{Tool: "read"}, "SourceError")
		time.Sleep(time.Hour)
		expect(t, source, kindtest.Call{Tool: "read"}, "SourceError")
	})
}

// The stateless server also refuses a call without the header that the tool's schema asks for.
func TestARealServerWhoseListFails(t *testing.T) {
	t.Parallel()
	server := newSample()
	get := func(*http.Request) *sdk.Server { return server.Server }
	for _, handler := range []http.Handler{sdk.NewSSEHandler(get, nil), sdk.NewStreamableHTTPHandler(get, nil), sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{Stateless: true})} {
		var broken atomic.Bool
		source := kindtest.Add(t, mcp.New(mcp.Options{}), serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if broken.Load() && bytes.Contains(body, []byte("tools/list")) {
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			handler.ServeHTTP(w, r)
		})))
		broken.Store(true)
		expect(t, source, kindtest.Call{Tool: "echo", Args: `{"text":"a"}`}, `{"text":"a"}`)
	}
}
